//go:build unix

package dbtest

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"sync"
	"testing"
	"time"
)

// Cut is what a proxy does to a connection.
type Cut int

// The cuts.
const (
	NoCut     Cut = iota
	CutBefore     // the server does not get the message
	CutAfter      // the server gets it, but only once the client has been cut off
)

// Proxy returns a URL that leads to a server through a proxy on loopback. That asks
// decide, from one goroutine at a time, about each message from a client.
func Proxy(t testing.TB, address string, decide func(isCommit bool) Cut) string {
	u, err := url.Parse(address)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var running sync.WaitGroup
	var deciding sync.Mutex
	t.Cleanup(func() { listener.Close(); running.Wait() })
	server := u.Host
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				relay(client, server, func(message []byte) Cut {
					deciding.Lock()
					defer deciding.Unlock()
					return decide(bytes.HasSuffix(bytes.TrimSuffix(message, []byte{0}), []byte("COMMIT")))
				})
			})
		}
	})
	u.Host = listener.Addr().String()
	return u.String()
}

func relay(client net.Conn, address string, decide func([]byte) Cut) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	var replying sync.WaitGroup
	defer replying.Wait()
	defer server.Close()
	replying.Go(func() {
		_, _ = io.Copy(client, server)
		client.Close()
	})
	for buffer := make([]byte, 64<<10); ; {
		n, err := client.Read(buffer)
		if err != nil {
			return
		}
		cut := decide(buffer[:n])
		if cut == CutAfter { // late enough for the client to be back and asking
			client.Close()
			time.Sleep(150 * time.Millisecond)
			_, _ = server.Write(buffer[:n])
			time.Sleep(50 * time.Millisecond)
		}
		if cut != NoCut {
			return
		} else if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}
