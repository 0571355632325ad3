//go:build !linux

package transport

import "net"

func hasten(conn net.Conn) net.Conn { return conn }
