package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"github.com/sluice/sluice/internal/remote"
	"github.com/sluice/sluice/scan"
)

// A cluster is one file system. It connects when it is first asked.
type cluster struct {
	name    string // the same for all authorities that lead to it
	options hdfs.ClientOptions

	connecting sync.Mutex
	client     *hdfs.Client
	answered   atomic.Bool

	// The client fills its caches without a lock when it first reads a block.
	firstRead sync.Mutex
	hasRead   atomic.Bool
}

func (c *cluster) connect() (_ *hdfs.Client, err error) {
	c.connecting.Lock()
	defer c.connecting.Unlock()
	if c.client == nil {
		c.client, err = hdfs.NewClient(withLimits(c.options))
	}
	return c.client, err
}

func (c *cluster) close() error {
	if c.client == nil {
		return nil
	}
	return c.client.Close()
}

// try makes some calls once, and marks an error that may pass.
func (c *cluster) try(calls func(*hdfs.Client) error) error {
	client, err := c.connect()
	if err == nil {
		err = calls(client)
	}
	switch {
	case err == nil || !mayPass(err):
		c.answered.Store(true)
		return explain(err)
	case asksToWait(err):
		c.answered.Store(true)
	case !c.answered.Load():
		return remote.Unreached(err)
	}
	return remote.Passing(err)
}

// asksToWait knows the replies of a name node that is starting, on standby or busy.
// It goes by their text, which is all that the library keeps of some.
func asksToWait(err error) bool {
	return slices.ContainsFunc([]string{".StandbyException", ".RetriableException", ".SafeModeException"},
		func(class string) bool { return strings.Contains(err.Error(), class) })
}

// mayPass takes all that is no verdict for a fault of the network, to which the library gives no type.
func mayPass(err error) bool {
	_, replied := errors.AsType[exception](err)
	_, refused := errors.AsType[*refusal](err)
	verdicts := []error{fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid, scan.ErrChanged}
	return asksToWait(err) || !replied && !refused &&
		!slices.ContainsFunc(verdicts, func(verdict error) bool { return errors.Is(err, verdict) })
}

// An exception is an error that a name node sent.
type exception interface {
	error
	hdfs.Error
}

// A refusal is a final error in words of our choice.
type refusal struct {
	text string
	kind error // such as fs.ErrPermission, or nil
}

func (r *refusal) Error() string { return r.text }

func (r *refusal) Unwrap() error { return r.kind }

// explain words an exception by its message, without the stack trace.
func explain(err error) error {
	reply, ok := errors.AsType[exception](err)
	if !ok {
		return err
	}
	class := reply.Exception()[strings.LastIndexByte(reply.Exception(), '.')+1:]
	message, _, _ := strings.Cut(reply.Message(), "\n")
	kinds := map[string]error{"AccessControlException": fs.ErrPermission, "FileNotFoundException": fs.ErrNotExist}
	return &refusal{text: class + ": " + message, kind: kinds[class]}
}

func (c *cluster) readBlock(r *hdfs.FileReader, dst []byte) (int, error) {
	if c.hasRead.Load() {
		return r.Read(dst)
	}
	c.firstRead.Lock()
	defer c.firstRead.Unlock()
	n, err := r.Read(dst)
	c.hasRead.CompareAndSwap(false, n > 0)
	return n, err
}

// readAhead bounds what a data node sends in vain: for any range, the library asks for the rest of the block.
const readAhead = 256 << 10

// withLimits keeps a silent node from stopping a query for ever, since the
// library's calls take no context.
func withLimits(options hdfs.ClientOptions) hdfs.ClientOptions {
	dial := (&net.Dialer{Timeout: 10 * time.Second}).DialContext
	options.NamenodeReadTimeout = cmp.Or(options.NamenodeReadTimeout, 2*remote.StallTimeout)
	options.NamenodeWriteTimeout = cmp.Or(options.NamenodeWriteTimeout, 2*remote.StallTimeout)
	if options.NamenodeDialFunc == nil {
		options.NamenodeDialFunc = dial
	}
	if options.DatanodeDialFunc != nil {
		dial = options.DatanodeDialFunc
	}
	options.DatanodeDialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if tcp, ok := conn.(*net.TCPConn); ok {
			_ = tcp.SetReadBuffer(readAhead) // it only saves traffic
		}
		return impatientConn{conn}, nil
	}
	return options
}

type impatientConn struct{ net.Conn }

func (c impatientConn) Write(src []byte) (int, error) {
	if err := c.SetWriteDeadline(time.Now().Add(2 * remote.StallTimeout)); err != nil {
		return 0, err
	}
	return c.Conn.Write(src)
}

func (c impatientConn) Read(dst []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(remote.StallTimeout)); err != nil {
		return 0, err
	}
	n, err := c.Conn.Read(dst)
	if errors.Is(err, io.EOF) { // the library would take it for the block's end, and ask again for ever
		err = io.ErrUnexpectedEOF
	}
	return n, err
}
