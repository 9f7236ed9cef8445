package voldemorttest

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"slices"
	"time"
)

func (c *Cluster) accept(n *node) {
	for {
		socket, err := n.listener.Accept()
		if err != nil {
			return
		}
		unlock := c.lock()
		n.sockets = append(n.sockets, socket)
		unlock()
		ended := make(chan struct{})
		c.group.Go(func() {
			select {
			case <-c.done:
			case <-ended:
			}
			socket.Close()
		})
		c.group.Go(func() {
			defer close(ended)
			(&connection{c, n, socket, bufio.NewReader(socket)}).serve()
		})
	}
}

type connection struct {
	*Cluster
	node   *node
	socket net.Conn
	in     *bufio.Reader
}

// gone is raised as a panic to end a connection through no mistake of the sender.
type gone struct{}

func (c *connection) serve() {
	defer func() {
		switch cause := recover().(type) {
		case mistake:
			c.note(string(cause))
		case gone:
		default:
			panic(cause)
		}
	}()
	var handle func(request string) (frames string)
	switch code := c.read(3); {
	case code == "ad1":
		handle = c.admin
	case code == "pb0" && !c.config.AdminOnly:
		handle = func(request string) string { return framed(c.getAll(request)) }
	default:
		if code != "pb0" {
			c.note("unknown protocol " + code)
		}
		if c.node.Blocking {
			_, _ = c.in.WriteTo(io.Discard)
		}
		panic(gone{})
	}
	for c.write("ok"); ; {
		request, ok := c.frame()
		require(ok, "an end mark comes outside a stream")
		c.write(handle(request))
	}
}

func framed(message string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(message)))) + message
}

func (c *connection) note(mistake string) {
	defer c.lock()()
	c.mistakes = append(c.mistakes, fmt.Sprintf("node %d: %s", c.node.ID, mistake))
}

func (c *connection) read(size int) string {
	data := make([]byte, size)
	if _, err := io.ReadFull(c.in, data); err != nil {
		panic(gone{})
	}
	return string(data)
}

// write drops what the sender has sent ahead of the reply.
func (c *connection) write(reply string) {
	if early, _ := c.in.Discard(c.in.Buffered()); early > 0 {
		c.note("bytes come before the reply to those before them")
	}
	if _, err := io.WriteString(c.socket, reply); err != nil {
		panic(gone{})
	}
}

// frame returns false for an end mark.
func (c *connection) frame() (string, bool) {
	size := int32(binary.BigEndian.Uint32([]byte(c.read(4))))
	require(-1 <= size && size <= 64<<20, "a frame has length %d", size)
	return c.read(int(max(size, 0))), size >= 0
}

func (c *connection) admin(data string) (frames string) {
	request := decode(data, "Nb-bb")
	switch request.number(1) {
	case 2:
		return framed(c.update(request.text(4)))
	case 3:
		return c.fetch(request.text(5))
	}
	require(request.number(1) == 0, "operation %d is unknown", request.number(1))
	key := decode(request.text(2), "B").text(1)
	value, ok := c.metadata(c.node, key)
	if !ok {
		return framed(failure(2, 22, fmt.Sprintf("Store %s does not exist on node %d", key, c.node.ID)))
	}
	return framed(text(1, Version{Value: value, Millis: time.Now().UnixMilli()}.encode()))
}

// fetch gives a frame for each version of the keys that have some master partitions,
// and an end mark.
func (c *connection) fetch(data string) string {
	request := decode(data, "#B-n---n")
	_, ok := c.store(request.text(2))
	require(ok && request[1] != nil && request.number(4) == 1, "a fetch lacks its store, its partitions or values")
	unlock := c.lock()
	c.fetches++
	switch unlock(); c.config.FetchFault {
	case None:
	case Broken:
		return framed(failure(3, 10, "the disk is unreadable"))
	case Unsupported:
		return framed(failure(1, 16, "unknown operation"))
	case Stall:
		_, _ = c.in.WriteTo(io.Discard)
		fallthrough
	default:
		panic(gone{})
	}
	defer c.lock()()
	var frames []byte
	given := make(map[int]int64)
	for key, versions := range c.node.data[request.text(2)] {
		partition, _ := c.master(key)
		for _, v := range versions {
			if most := request.number(8); slices.Contains(request[1], any(uint64(partition))) && (most == 0 || given[partition] < most) {
				frames = append(frames, framed(text(1, text(1, key)+text(2, v.encode())))...)
				given[partition]++
			}
		}
	}
	return string(frames) + "\xff\xff\xff\xff"
}

func (c *connection) update(data string) (reply string) {
	first := decode(data, "BB-n")
	store, ok := c.store(first.text(1))
	byTime, outcome := first.number(4) != 0, None
	require(ok && store.engine() != "read-only", "store %q takes no updates", first.text(1))
	require(!byTime || store.engine() == "bdb", "engine %s cannot resolve by time", store.engine())
	for more := true; more; data, more = c.frame() {
		update := decode(data, "BB-n")
		if update.text(1) != store.Name || update.number(4) != first.number(4) {
			c.note("a later frame has another store or mode, which is ignored")
		}
		entry := decode(update.text(2), "BB")
		key, version := entry.text(1), decodeVersion(entry.text(2))
		switch fault := c.arrive(); fault {
		case HangUp:
			panic(gone{})
		case Stall:
			<-c.done
			panic(gone{})
		case Swallow:
		case OverQuota, Broken:
			outcome = fault
		default:
			outcome = max(outcome, fault)
			c.put(store, key, version, byTime)
		}
	}
	switch outcome {
	case LoseReply:
		panic(gone{})
	case OverQuota:
		return failure(1, 17, "over the quota")
	case Broken:
		return failure(1, 10, "the disk\x1b[2J is full")
	default:
		return ""
	}
}

// arrive counts an entry, and decides its fate.
func (c *connection) arrive() Fault {
	unlock := c.lock()
	c.entries++
	inject, entry, offline := c.inject, c.entries, c.node.state == "OFFLINE_SERVER"
	unlock()
	if offline {
		return HangUp
	} else if inject != nil {
		return inject(c.node.ID, entry)
	}
	return None
}

func (c *connection) put(store Store, key string, v Version, byTime bool) {
	unlock := c.lock()
	if !slices.Contains(c.node.sockets, c.socket) { // since the node has crashed
		unlock()
		panic(gone{})
	}
	data := c.node.data[store.Name]
	misrouted := !c.moved && !slices.Contains(c.replicas(store, key), c.node)
	repeated := slices.ContainsFunc(data[key], func(old Version) bool {
		return old.Millis == v.Millis && old.covers(v) && v.covers(old) && old.Value != v.Value
	})
	if !misrouted { // or no client finds it
		old := data[key]
		data[key] = resolve(old, v, byTime)
		c.node.undo = append(c.node.undo, func() {
			data[key] = old
			if old == nil {
				delete(data, key)
			}
		})
	}
	unlock()
	if misrouted {
		c.note(fmt.Sprintf("key %q is another node's", key))
	} else if repeated {
		c.note(fmt.Sprintf("key %q comes again with one clock and another value", key))
	}
	for _, part := range [][2]string{{store.Key, key}, {store.Value, v.Value}} {
		if _, err := Decode(part[0], part[1]); err != nil {
			c.note(fmt.Sprintf("no client can read %q: %v", part[1], err))
		}
	}
}

func (c *connection) getAll(data string) (reply string) {
	request := decode(data, "NNB-B--n")
	require(request.number(1) == 1 && request.number(2) == 0, "a client's request is no local read of several keys")
	if _, ok := c.store(request.text(3)); !ok {
		return failure(2, 1, "Unknown store")
	} else if c.config.ReadsFail {
		return failure(2, 10, "the disk is unreadable")
	}
	keys := decode(request.text(5), "*")[1]
	var all []byte
	for _, key := range slices.Backward(keys) { // a real node has them in a hash map's order
		found := ""
		for _, v := range c.Versions(c.node.ID, request.text(3), key.(string)) {
			found += text(2, v.encode())
		}
		if found != "" {
			all = append(all, text(1, text(1, key.(string))+found)...)
		}
	}
	return string(all)
}
