//go:build !unix

// Command tethermux needs Unix terminals and sockets, and here it only says so.
package main

import (
	"fmt"
	"os"
)

func main() {
	fmt.Fprintln(os.Stderr, "tethermux: this system has no Unix terminals\nhint: on Windows, install the Linux build in WSL")
	os.Exit(1)
}
