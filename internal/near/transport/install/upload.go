package install

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"tethermux/internal/near/hostbin"
	"tethermux/internal/near/transport/failure"
	"tethermux/internal/shared/fault"
)

const (
	// uploadStep is how often the host reports. Only it can tell: the buffers on the way hold
	// most of a binary.
	uploadStep = 128 << 10
	// progressEvery is also how long an upload may take without being mentioned.
	progressEvery = time.Second
)

// install uploads the host binary, and returns the answer that follows a success.
func (b *Bootstrap) install(platform hostbin.Platform, compress bool) (word, rest string, err error) {
	if platform == "" {
		return "", "", failure.Permanent("the host needs the usual POSIX tools on its PATH", "uname does not run on the host")
	}
	binary, err := b.Binaries.For(platform)
	if err != nil {
		return "", "", failure.MarkPermanent(err)
	}
	payload, err := binary.Load(compress)
	if err != nil {
		return "", "", failure.MarkPermanent(err)
	}
	unpack := "cat"
	if compress {
		unpack = "gzip -dc"
	}
	b.Stderr.Reset()
	b.send(group(fmt.Sprintf("tm_bytes=%d tm_step=%d tm_unpack='%s' tm_size=%d tm_hash=%s",
		len(payload.Data), uploadStep, unpack, payload.Size, payload.SHA256), installScript))

	var sending sync.WaitGroup
	defer func() {
		if err != nil {
			_ = b.pipe.Close() // the writer may be waiting for a reader that has gone
		}
		sending.Wait()
	}()
	progress := progress{notice: b.Notice, host: b.Host, total: len(payload.Data), shown: time.Now()}
	var skipped []string
	for {
		word, rest, err = b.next()
		if err != nil {
			return "", "", fault.New("try again; nothing was installed", "the connection ended during the upload%s", b.Stderr.Suffix())
		}
		switch {
		case word == "skip" && len(skipped) < 16:
			dir, why, _ := strings.Cut(rest, "\t")
			skipped = append(skipped, fmt.Sprintf("%s (%s)", failure.Quote(dir), failure.Reason(why)))
		case word == "send" && !b.result.Uploaded:
			b.result.Uploaded = true
			sending.Go(func() { _, _ = b.pipe.Write(payload.Data) })
		case word == "got":
			b.Moved()
			progress.step()
		case word == "start":
			return word, rest, nil
		default:
			return "", "", installFailure(word, rest, skipped, binary, platform)
		}
	}
}

func installFailure(word, rest string, skipped []string, binary hostbin.Binary, platform hostbin.Platform) error {
	const fullHint = "the host's disk is full: free some space there, and try again"
	switch word {
	case "unwritten":
		dir, why, _ := strings.Cut(rest, "\t")
		hint := "check that folder on the host, and try again"
		if isFull(why) {
			hint = fullHint
		}
		return fault.New(hint, "cannot install the host binary in %s: %s", failure.Quote(dir), failure.Reason(why))
	case "badhash":
		return failure.Permanent(fmt.Sprintf("--host-binary names a build of ./cmd/tethermux-host for %s", platform),
			"the host binary (%s) does not run on the host, or fails its hash check: %s", binary.Origin, failure.Reason(rest))
	case "nowhere":
		const nowhere = "no folder on the host can hold the host binary: %s"
		if slices.ContainsFunc(skipped, isFull) {
			return fault.New(fullHint, nowhere, strings.Join(skipped, ", "))
		}
		return failure.Permanent("on the host, set XDG_DATA_HOME to a folder where you can write and run programs", nowhere, strings.Join(skipped, ", "))
	default:
		return unexpected(word)
	}
}

func isFull(why string) bool {
	return strings.Contains(why, "No space") || strings.Contains(why, "uota exceeded")
}

// progress tells the user of an upload that is slow enough to notice.
type progress struct {
	notice   func(string)
	host     string
	total    int
	received int
	shown    time.Time // This is when progress was last shown, or else when the upload began.
	slow     bool
}

func (p *progress) step() {
	p.received = min(p.received+uploadStep, p.total)
	if time.Since(p.shown) >= progressEvery || p.slow && p.received == p.total {
		p.shown = time.Now()
		p.slow = true
		p.notice(fmt.Sprintf("uploading the host binary to %s: %d%% of %.1f MB", p.host, 100*p.received/p.total, float64(p.total)/1e6))
	}
}
