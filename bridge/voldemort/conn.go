package voldemort

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"time"

	"github.com/sluice/sluice/internal/wire"
)

// The codes with which a connection asks for a protocol. The admin port has both.
const (
	adminProtocol  = "ad1"
	clientProtocol = "pb0"
)

// pieceBytes is what has to pass within each timeout.
const pieceBytes = 256 << 10

// A conn makes one call at a time. It connects when it has to, as after a fault.
type conn struct {
	address, protocol string
	timeout           time.Duration

	socket net.Conn
	reply  bytes.Buffer
}

func (c *conn) close() {
	if c.socket != nil {
		c.socket.Close()
		c.socket = nil
	}
}

// call returns the reply, which is valid until the next call. Its field errorField may
// hold an error.
func (c *conn) call(ctx context.Context, request []byte, errorField wire.Field) (reply wire.Message, err error) {
	err = c.exchange(ctx, request, func() (err error) {
		reply, err = c.receive(errorField)
		return err
	})
	return reply, err
}

// fetch calls each for the entries that answer a request. One is valid until the next.
func (c *conn) fetch(ctx context.Context, request []byte, each func(entry wire.Message)) error {
	return c.exchange(ctx, request, func() error {
		for {
			reply, err := c.receive(3)
			if errors.Is(err, errEndMark) {
				return nil
			} else if err != nil {
				return err
			} else if clock := reply.Field(1).Field(2).Field(2); clock.Bytes == nil {
				return errNotVoldemort
			}
			each(reply.Field(1))
		}
	})
}

func (c *conn) exchange(ctx context.Context, request []byte, receive func() error) (err error) {
	fresh := c.socket == nil
	if fresh {
		if c.socket, err = (&net.Dialer{Timeout: c.timeout}).DialContext(ctx, "tcp", c.address); err != nil {
			return err
		}
	}
	socket := c.socket
	stop := context.AfterFunc(ctx, func() { socket.Close() })
	if fresh {
		err = c.greet()
	}
	if err == nil {
		err = explainClosing(c.write(request))
	}
	if err == nil {
		err = receive()
	}
	if !stop() || err != nil {
		c.close()
	}
	return err
}

var errNoHandshake = errors.New("no handshake (is this a node's admin port?)")

// greet waits for the answer, since a node drops whatever comes with the code.
func (c *conn) greet() error {
	err := c.write([]byte(c.protocol))
	if err == nil {
		err = c.read(2)
	}
	if err == nil && c.reply.String() != "ok" {
		err = errNotVoldemort
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errNoHandshake, err)
	}
	return nil
}

var errEndMark = fmt.Errorf("%w: it is an end mark", errNotVoldemort)

func (c *conn) receive(errorField wire.Field) (reply wire.Message, err error) {
	if err := c.read(lengthBytes); err != nil {
		return reply, explainClosing(err)
	}
	size := int32(binary.BigEndian.Uint32(c.reply.Bytes()))
	if size == -1 {
		return reply, errEndMark
	} else if size < 0 {
		return reply, errNotVoldemort
	} else if err := c.read(int(size)); err != nil {
		return reply, explainClosing(err)
	}
	reply = wire.Parse(c.reply.Bytes())
	return reply, failure(reply, errorField)
}

func explainClosing(err error) error {
	if timeout, ok := errors.AsType[net.Error](err); err != nil && (!ok || !timeout.Timeout()) {
		return fmt.Errorf("the connection was closed, and only the node's log can tell why: %w", err)
	}
	return err
}

func (c *conn) write(data []byte) error {
	for piece := range slices.Chunk(data, pieceBytes) {
		if err := c.socket.SetDeadline(time.Now().Add(c.timeout)); err != nil {
			return err
		} else if _, err := c.socket.Write(piece); err != nil {
			return err
		}
	}
	return nil
}

// read fills the reply. It takes memory only as bytes arrive.
func (c *conn) read(size int) error {
	for c.reply.Reset(); c.reply.Len() < size; {
		if err := c.socket.SetDeadline(time.Now().Add(c.timeout)); err != nil {
			return err
		} else if _, err := io.CopyN(&c.reply, c.socket, int64(min(size-c.reply.Len(), pieceBytes))); err != nil {
			return err
		}
	}
	return nil
}

func (c *conn) metadata(ctx context.Context, key string) (string, error) {
	reply, err := c.call(ctx, metadataRequest(key), 2)
	if err != nil {
		return "", err
	}
	return reply.Field(1).Text(1), nil
}
