package openmldb

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/wire"
)

// A frame of brpc's baidu_std protocol is its magic, the sizes of its body and of the
// meta that starts the body, and then the meta, a message and an attachment.
const (
	frameMagic       = "PRPC"
	frameHeaderBytes = 12
	maxFrameBytes    = 64 << 20
)

// A method is a remote call. code is the field of its reply that has a status, whose
// text is in the next.
type method struct {
	service, name string
	code          wire.Field
}

const tabletService = "openmldb.api.TabletServer"

var (
	showTable       = method{"openmldb.nameserver.NameServer", "ShowTable", 2}
	getTableStatus  = method{tabletService, "GetTableStatus", 2}
	getTableSchema  = method{tabletService, "GetTableSchema", 1}
	getBulkLoadInfo = method{tabletService, "GetBulkLoadInfo", 1}
	bulkLoad        = method{tabletService, "BulkLoad", 1}
	get             = method{tabletService, "Get", 1}
	put             = method{tabletService, "Put", 1}
)

// Codes of OpenMLDB and, from 1001 on, of brpc.
const (
	codeNoPartition = 100
	codeFollower    = 103
	codeLoading     = 104
	codeNoKey       = 109
	codeBadKey      = 115
	codeBadRow      = 116
	codeMemoryFull  = 160
	codeExpired     = 307 // for a Get; otherwise any bad parameter
	codeReplica     = 453
	codeNoService   = 1001
	codeNoMethod    = 1002
	codeBadRequest  = 1003
	codeBadLogin    = 1004
	codeStopping    = 2003
	codeOverloaded  = 2004
)

// A serverError is a server's refusal of a call.
type serverError struct {
	code int
	text string
}

func (e *serverError) Error() string {
	return fmt.Sprintf("%s (code %d)", format.Printable(e.text), e.code)
}

func hasCode(err error, codes ...int) bool {
	refusal, ok := errors.AsType[*serverError](err)
	return ok && slices.Contains(codes, refusal.code)
}

// An unreached error kept a call from leaving.
type unreached struct{ error }

func (u unreached) Unwrap() error { return u.error }

// mayPass reports whether a call did nothing, and could succeed later or at another leader.
func mayPass(err error) bool {
	_, ok := errors.AsType[unreached](err)
	return ok || hasCode(err, codeNoPartition, codeFollower, codeLoading, codeStopping, codeOverloaded)
}

// didNothing reports whether a call is known to have failed before it could change a table.
func didNothing(err error) bool {
	return mayPass(err) || hasCode(err, codeMemoryFull, codeReplica, codeNoService, codeNoMethod, codeBadRequest, codeBadLogin)
}

// appendFrameStart appends all of a request's frame that comes before its message.
func appendFrameStart(b []byte, m method, id uint64, login string, messageBytes, attachmentBytes int) []byte {
	header := len(b)
	b = append(append(b, frameMagic...), make([]byte, frameHeaderBytes-len(frameMagic))...)
	b, start := wire.Begin(b, 1)
	b = wire.End(wire.AppendBytes(wire.AppendBytes(b, 1, m.service), 2, m.name), start)
	b = wire.AppendNumber(wire.AppendNumber(b, 3, 0), 4, id) // no compression, and the correlation_id
	if attachmentBytes > 0 {
		b = wire.AppendNumber(b, 5, uint64(attachmentBytes))
	}
	if login != "" {
		b = wire.AppendBytes(b, 7, login)
	}
	metaBytes := len(b) - header - frameHeaderBytes
	binary.BigEndian.PutUint32(b[header+4:], uint32(metaBytes+messageBytes+attachmentBytes))
	binary.BigEndian.PutUint32(b[header+8:], uint32(metaBytes))
	return b
}

var errNotBRPC = errors.New("the server does not answer as OpenMLDB does")

// readReply returns the message of the frame that answers a call.
func readReply(r io.Reader, id uint64) ([]byte, error) {
	var header [frameHeaderBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	bodyBytes, metaBytes := int64(binary.BigEndian.Uint32(header[4:])), int64(binary.BigEndian.Uint32(header[8:]))
	if string(header[:4]) != frameMagic || bodyBytes > maxFrameBytes || metaBytes > bodyBytes {
		return nil, errNotBRPC
	}
	body := make([]byte, bodyBytes)
	if _, err := io.ReadFull(r, body); err != nil {
		return nil, err
	}
	meta := wire.Parse(body[:metaBytes])
	response, attachmentBytes := meta.Field(2), meta.Number(5, 0)
	if meta.Err() != nil || uint64(meta.Number(4, -1)) != id || meta.Number(3, 0) != 0 ||
		attachmentBytes < 0 || attachmentBytes > bodyBytes-metaBytes {
		return nil, errNotBRPC
	}
	if code := response.Number(1, 0); code != 0 {
		return nil, &serverError{int(code), response.Text(2)}
	}
	return body[metaBytes : bodyBytes-attachmentBytes], nil
}

// A client makes calls for any number of goroutines, each on a connection of its own.
// It never makes one twice.
type client struct {
	login   string
	timeout time.Duration

	mu   sync.Mutex
	idle map[string][]*connection // by endpoint
}

type connection struct {
	net.Conn
	reader *bufio.Reader
	calls  uint64
	frame  []byte
}

// call returns a reply whose status is success.
func (c *client) call(ctx context.Context, endpoint string, m method, request, attachment []byte) (reply wire.Message, err error) {
	data, err := c.exchange(ctx, endpoint, m, request, attachment)
	if err == nil {
		reply = wire.Parse(data)
		if err = reply.Err(); err == nil && reply.Number(m.code, 0) != 0 {
			err = &serverError{int(reply.Number(m.code, 0)), reply.Text(m.code + 1)}
		}
	}
	if err != nil {
		err = fmt.Errorf("%s at %s: %w", m.name, format.Printable(endpoint), err)
	}
	return reply, err
}

func (c *client) exchange(ctx context.Context, endpoint string, m method, request, attachment []byte) (reply []byte, err error) {
	conn, err := c.take(ctx, endpoint)
	if err != nil {
		return nil, unreached{err}
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	login := ""
	conn.calls++
	if conn.calls == 1 {
		login = c.login
	}
	conn.frame = appendFrameStart(conn.frame[:0], m, conn.calls, login, len(request), len(attachment))
	if err = conn.SetDeadline(time.Now().Add(c.timeout)); err == nil {
		_, err = (&net.Buffers{conn.frame, request, attachment}).WriteTo(conn.Conn)
	}
	if err == nil {
		reply, err = readReply(conn.reader, conn.calls)
	}
	if stop() && err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.idle[endpoint] = append(c.idle[endpoint], conn)
		return reply, nil
	}
	conn.Close()
	switch {
	case err != nil && ctx.Err() != nil:
		err = ctx.Err()
	case errors.Is(err, io.EOF) && conn.calls == 1:
		err = fmt.Errorf("the server closed the connection, as it does on a wrong user or password: %w", err)
	case errors.Is(err, io.EOF):
		err = fmt.Errorf("the server closed the connection: %w", err)
	}
	return reply, err
}

func (c *client) take(ctx context.Context, endpoint string) (*connection, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c.mu.Lock()
	if idle := c.idle[endpoint]; len(idle) > 0 {
		defer c.mu.Unlock()
		c.idle[endpoint] = idle[:len(idle)-1]
		return idle[len(idle)-1], nil
	}
	c.mu.Unlock()
	conn, err := (&net.Dialer{Timeout: c.timeout}).DialContext(ctx, "tcp", endpoint)
	if err != nil {
		return nil, err
	}
	return &connection{Conn: conn, reader: bufio.NewReader(conn)}, nil
}

// hangUp closes the connections that no call has. The client can go on.
func (c *client) hangUp() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, idle := range c.idle {
		for _, conn := range idle {
			conn.Close()
		}
	}
	clear(c.idle)
}
