//go:build !linux

package transport

import "net"

func quickAck(conn net.Conn) net.Conn { return conn }
