//go:build !embedtmux

package quicktmux

const program = ""
