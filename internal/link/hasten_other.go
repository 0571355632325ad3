//go:build !linux

package link

import "net"

func hasten(conn net.Conn) net.Conn { return conn }
