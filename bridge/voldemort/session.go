package voldemort

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sluice/sluice/bridge"
	"github.com/sluice/sluice/bridge/internal/call"
	"github.com/sluice/sluice/internal/format"
	"github.com/sluice/sluice/internal/work"
)

// A session is one run of a job.
type session struct {
	bridge.NoTransactions
	target
	request bridge.Request

	described description
	store     *Store
	peers     []peer // for each of the store's nodes

	reading    reading
	lacksFetch bool

	job   bridge.Job
	clock Clock
	copy  *rowCopy
}

var (
	_ bridge.Surveyor = (*session)(nil)
	_ call.Confirmer  = (*session)(nil)
)

// A peer is the connections to one node.
type peer struct {
	admin, reader conn
	// watch carries only checks. While it lasts, the node has not restarted.
	watch conn
	// isWhole is whether the node has all of the job's rows so far. Until it has, restored
	// counts the pieces of the copy that it has got since watch connected.
	isWhole  bool
	restored int
}

// A description is what a node says of its cluster and of a store.
type description struct{ cluster, store string }

func (s *session) describe(ctx context.Context, c *conn) (d description, err error) {
	if d.store, err = c.metadata(ctx, s.request.Table); errors.Is(err, errNoStore) {
		return d, fmt.Errorf("%w, and a load cannot create one", errNoStore)
	} else if err != nil {
		return d, err
	}
	d.cluster, err = c.metadata(ctx, "cluster.xml")
	return d, err
}

func (d description) parse(name string) (*Store, error) {
	return ParseStore([]byte(d.cluster), []byte(d.store), name)
}

func (s *session) open(ctx context.Context) (err error) {
	first := conn{address: s.address, protocol: adminProtocol, timeout: s.timeout}
	s.described, err = s.describe(ctx, &first)
	first.close()
	if err != nil {
		return fmt.Errorf("%s: %w", s.address, err)
	}
	if s.store, err = s.described.parse(s.request.Table); err != nil {
		return err
	}
	for _, node := range s.store.nodes {
		s.peers = append(s.peers, peer{
			admin:  conn{address: node.Address, protocol: adminProtocol, timeout: s.timeout},
			watch:  conn{address: node.Address, protocol: adminProtocol, timeout: s.timeout},
			reader: conn{address: node.Address, protocol: clientProtocol, timeout: s.timeout},
		})
	}
	// This comes first, so that a node which is down does not pass for one that cannot be read.
	if err := s.eachNode(ctx, s.check); err != nil || s.verify == "false" {
		return err
	}
	switch s.reading, err = s.chooseReading(ctx); {
	case err != nil:
		return fmt.Errorf("reading entries back: %w; add verify=false to the URL to load without that, "+
			"and so without knowing if a row has lost to a stored version", err)
	case s.reading == blind && s.verify == "true":
		return errors.New("the server does not let entries be read back, which verify=true asks for")
	case s.reading == blind && s.version != 0 && !s.store.byTime:
		return errors.New("entries would lose unnoticed to any of an equal or greater version, since the server does " +
			"not let them be read back; leave out the URL's version, or add verify=false")
	default:
		return nil
	}
}

// eachNode lets the other nodes' calls end if one fails, so that their connections last.
func (s *session) eachNode(ctx context.Context, do func(ctx context.Context, node int) error) error {
	faults := make([]error, len(s.peers))
	err := work.Run(ctx, len(s.peers), func(ctx context.Context, node int) error {
		if err := do(ctx, node); err != nil {
			faults[node] = fmt.Errorf("%s: %w", s.store.nodes[node], err)
		}
		return nil
	})
	return cmp.Or(err, cmp.Or(faults...))
}

func (n Node) String() string { return fmt.Sprintf("node %d at %s", n.ID, format.Printable(n.Address)) }

// check makes sure that a node is what the encoders take it for, since it accepts the
// keys of any other.
func (s *session) check(ctx context.Context, node int) error {
	c := &s.peers[node].watch
	if id, err := c.metadata(ctx, "node.id"); err != nil {
		return err
	} else if strings.TrimSpace(id) != strconv.Itoa(s.store.nodes[node].ID) {
		return fmt.Errorf("it says that it is node %q; cluster.xml must have addresses that hold from this host", id)
	}
	if state, err := c.metadata(ctx, "server.state"); err != nil {
		return err
	} else if strings.TrimSpace(state) != "NORMAL_SERVER" {
		return fmt.Errorf("its state is %q; run the load again once it is NORMAL_SERVER", state)
	}
	now, err := s.describe(ctx, c)
	if err != nil || now == s.described {
		return err
	}
	if store, _ := now.parse(s.store.name); !reflect.DeepEqual(store, s.store) {
		return errors.New("its cluster or store has changed since the run began, or differs from another node's; " +
			"run the load again once all nodes agree")
	}
	return nil
}

// Columns has the result's own, since a store has none.
func (s *session) Columns(context.Context) (columns []bridge.Column, _ error) {
	for _, field := range s.request.Schema.Fields() {
		columns = append(columns, bridge.Column{Name: field.Name})
	}
	return columns, nil
}

func (s *session) Bind(context.Context, []bridge.Column) (func() bridge.Encoder, error) {
	_, err := newEntries(s.store, s.request.Schema, s.request.Key)
	return func() bridge.Encoder {
		return surveyedEncoder{newEncoder(s.store, s.newEntries(), s.clock), s.request.Mode}
	}, err
}

func (s *session) newEntries() *entries {
	e, _ := newEntries(s.store, s.request.Schema, s.request.Key) // which Bind has tried
	return e
}

func (s *session) Join(_ context.Context, job bridge.Job) error {
	started := job.Started.Truncate(time.Millisecond)
	s.job, s.clock = job, Clock{Node: s.node, Version: cmp.Or(s.version, started.UnixMilli()), Time: started}
	// A version of the user's is meant to decide, but must not lose unnoticed.
	s.clock.ByTime = s.store.byTime && (s.version == 0 || s.reading == blind)
	switch s.reading {
	case byPartition:
		job.Notify("the server refuses the clients' protocol, so reading a packet back reads all of its partitions, which is slow")
	case blind:
		job.Notify("the server does not let entries be read back; they replace what was written before " +
			formatTime(started) + ", when this job began")
	}
	// A job that follows this one must have a later time.
	time.Sleep(min(time.Until(started.Add(time.Millisecond)), time.Millisecond))
	return nil
}

func (s *session) Send(ctx context.Context, p *bridge.Packet) (int64, error) {
	push := p.Body.(*Push)
	losses, readsBack := make([]*bridge.RowError, len(s.peers)), s.reading == byKey || s.reading == byPartition
	err := s.watched(ctx, p.First-1, func(ctx context.Context, node int) (err error) {
		if stream := &push.Streams[node]; len(stream.Data) > 0 {
			if _, err = s.peers[node].admin.call(ctx, stream.Data, 1); err == nil && readsBack {
				losses[node], err = s.readBack(ctx, node, stream)
			}
		}
		if errors.Is(err, errMissing) { // which passes, if a crash is the cause
			err = cmp.Or(s.check(ctx, node), err)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	var first *bridge.RowError
	for _, loss := range losses {
		if loss != nil && (first == nil || loss.Row < first.Row) {
			first = loss
		}
	}
	if first != nil {
		return first.Row - 1, first
	}
	return int64(p.Rows), nil
}

func (s *session) Close() {
	for i := range s.peers {
		s.peers[i].admin.close()
		s.peers[i].reader.close()
		s.peers[i].watch.close()
	}
	if s.copy != nil {
		s.copy.file.Close()
	}
}
