package link

import (
	"context"
	"os/exec"
)

func (a *attempt) openSSH(ctx context.Context) (pipe, error) {
	program, _ := exec.LookPath("ssh")
	c, err := resolve(ctx, program, a.target)
	if err != nil {
		return nil, err
	}
	return a.openOpenSSH(ctx, program, c)
}

func parseConfig(context.Context, Target) (*config, error) {
	return nil, permanent("install OpenSSH", "ssh is not installed")
}
