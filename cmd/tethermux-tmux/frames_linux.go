package main

import (
	"strconv"
	"strings"
)

// A test compares these frames with those of package link.
const (
	// opening is the frame that opens stream 1 for the method "invoke", and the header of the event with its request.
	opening    = "\x01\x00\x00\x00\x01\x00\x00\x00\x0e" + "\x00\x00\x00\x00\x00\x20\x00\x00invoke" + "\x04\x00\x00\x00\x01\x00\x00\x00\x00"
	headerSize = 9
	kindData   = 3
	kindReply  = 5
	maxRequest = 1<<16 - 1
)

// requestFrames returns nil if the request does not fit one frame. The frames are in exchange.
func requestFrames(args, env words, dir string, cols, rows int) []byte {
	frames := append(exchange[:0], opening...)
	for _, field := range []string{strconv.Itoa(strings.Count(string(args), "\x00")), strconv.Itoa(cols), strconv.Itoa(rows), dir, ""} {
		frames = append(append(frames, field...), 0)
	}
	frames = append(append(frames, args...), env...)
	frames = frames[:len(frames)-1] // No NUL follows the last field.
	size := len(frames) - len(opening)
	if size > maxRequest {
		return nil
	}
	frames[len(opening)-2], frames[len(opening)-1] = byte(size>>8), byte(size)
	return frames
}

// parseAnswer is not whole unless the frames are some output and then an exit status. It overwrites them with that output.
func parseAnswer(frames []byte) (output []byte, code int, whole bool) {
	output = frames[:0]
	for len(frames) >= headerSize {
		end := headerSize + (int(frames[6])<<16 | int(frames[7])<<8 | int(frames[8]))
		if end > len(frames) {
			break
		}
		switch payload := frames[headerSize:end]; frames[0] {
		case kindData:
			output = append(output, payload...)
		case kindReply:
			code, err := strconv.Atoi(string(payload))
			return output, code, err == nil && code >= 0
		default:
			return nil, 0, false
		}
		frames = frames[end:]
	}
	return nil, 0, false
}
