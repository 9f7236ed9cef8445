// Package voldemorttest is a stand-in for a Voldemort cluster, on loopback.
//
// It shares no code with the sender. It answers as a real node does, down to the
// entries that one acknowledges and drops. What a real node would mishandle or hang up
// on, it also reports as a mistake, which fails the test.
package voldemorttest

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
)

// The parts of a serializer's element.
const (
	Identity = "<type>identity</type>"
	String   = "<type>string</type>"
)

// JSON returns the serializer of a schema.
func JSON(schema string) string { return "<type>json</type><schema-info>" + schema + "</schema-info>" }

// Store is a store's definition.
type Store struct {
	Name       string
	Key, Value string
	Replicas   int
	Zones      []int  // if not nil, the replicas in each zone
	Engine     string // "" is bdb
}

// Member is a node's place in the cluster.
type Member struct {
	ID, Zone   int
	Partitions []int
	// Blocking is the connector that meets an unknown protocol with silence.
	Blocking bool
}

// Config describes a cluster.
type Config struct {
	Members []Member // nil stands for three, with ids 0, 1 and 5
	Stores  []Store
	// AdminOnly leaves out the clients' protocol, which a real node has.
	AdminOnly bool
	// FetchFault befalls the admin request that reads partitions: HangUp, Stall, Broken or Unsupported.
	FetchFault Fault
	// ReadsFail has the clients' protocol answer with an error.
	ReadsFail bool
	// Metadata has texts to give in place of those made from the above.
	Metadata map[string]string
}

// Fault is what befalls an update stream or a fetch.
type Fault int

// The faults. Those of a stream strike at an entry.
const (
	None        Fault = iota
	HangUp            // as after any exception in a real node
	Stall             // reads no further, and stays connected
	LoseReply         // stores all, and hangs up in place of the reply
	OverQuota         // replies with error 17
	Broken            // replies with error 10
	Swallow           // acknowledges the entry, but does not store it
	Unsupported       // replies to a fetch as to an update, with error 16
)

// Cluster is a running stand-in.
type Cluster struct {
	t     testing.TB
	nodes []*node
	group sync.WaitGroup
	done  chan struct{}

	mu       sync.Mutex // of the rest, and of the nodes
	config   Config
	inject   func(node, entry int) Fault
	mistakes []string
	entries  int
	fetches  int
	moved    bool
}

type node struct {
	Member
	listener net.Listener
	state    string
	data     map[string]map[string][]Version // by store and key
	sockets  []net.Conn
	undo     []func() // of each update, oldest first
}

// Start runs a cluster until the test ends.
func Start(t testing.TB, config Config) *Cluster {
	if config.Members == nil {
		config.Members = []Member{
			{ID: 0, Partitions: []int{9, 0, 1, 5}}, {ID: 1, Partitions: []int{2, 6, 7}}, {ID: 5, Partitions: []int{3, 4, 8, 10}},
		}
	}
	c := &Cluster{t: t, config: config, done: make(chan struct{})}
	t.Cleanup(c.stop)
	for _, member := range config.Members {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		n := &node{Member: member, listener: listener, state: "NORMAL_SERVER", data: make(map[string]map[string][]Version)}
		for _, store := range config.Stores {
			n.data[store.Name] = make(map[string][]Version)
		}
		c.nodes = append(c.nodes, n)
	}
	for _, n := range c.nodes {
		c.group.Go(func() { c.accept(n) })
	}
	return c
}

func (c *Cluster) stop() {
	close(c.done)
	for _, n := range c.nodes {
		n.listener.Close()
	}
	c.group.Wait()
	if mistakes := c.Mistakes(); len(mistakes) > 0 {
		c.t.Errorf("the sender made %d mistakes, such as: %s", len(mistakes), mistakes[0])
	}
}

func (c *Cluster) lock() (unlock func()) {
	c.mu.Lock()
	return c.mu.Unlock
}

func (c *Cluster) node(id int) *node {
	return c.nodes[slices.IndexFunc(c.nodes, func(n *node) bool { return n.ID == id })]
}

// Address returns a node's admin port.
func (c *Cluster) Address(node int) string { return c.node(node).listener.Addr().String() }

// URL names the cluster by its first node.
func (c *Cluster) URL() string { return "voldemort://" + c.Address(c.nodes[0].ID) }

// Mistakes returns and forgets what the sender has done wrong.
func (c *Cluster) Mistakes() (all []string) {
	defer c.lock()()
	all, c.mistakes = c.mistakes, nil
	return all
}

// Entries counts the entries that have arrived at any node.
func (c *Cluster) Entries() int {
	defer c.lock()()
	return c.entries
}

// Fetches counts the requests to read partitions.
func (c *Cluster) Fetches() int {
	defer c.lock()()
	return c.fetches
}

// Inject has a function decide on each entry that arrives, numbered from 1 across all
// nodes. Its calls come one at a time, and may use the cluster.
func (c *Cluster) Inject(decide func(node, entry int) Fault) {
	var turn sync.Mutex
	defer c.lock()()
	c.inject = func(node, entry int) Fault {
		turn.Lock()
		defer turn.Unlock()
		return decide(node, entry)
	}
}

// SetState gives a node a state such as OFFLINE_SERVER.
func (c *Cluster) SetState(node int, state string) {
	defer c.lock()()
	c.node(node).state = state
}

// Crash kills a node and starts it again. A stock node has not written its latest updates
// to its log, so up to lost of them are undone.
func (c *Cluster) Crash(node, lost int) {
	defer c.lock()()
	n := c.node(node)
	for _, socket := range n.sockets {
		socket.Close()
	}
	kept := max(len(n.undo)-lost, 0)
	for _, undo := range slices.Backward(n.undo[kept:]) {
		undo()
	}
	n.sockets, n.undo = nil, n.undo[:kept]
}

// Swap has two nodes trade their partitions, and moves the entries as rebalancing does.
// It reports none that then arrive at the wrong node, since no sender can avoid those.
func (c *Cluster) Swap(a, b int) {
	defer c.lock()()
	x, y := c.node(a), c.node(b)
	x.Partitions, y.Partitions, x.data, y.data, c.moved = y.Partitions, x.Partitions, y.data, x.data, true
}

// metadata returns the text of a key, or false.
func (c *Cluster) metadata(n *node, key string) (string, bool) {
	defer c.lock()()
	if text, ok := c.config.Metadata[key]; ok {
		return text, true
	}
	text := ""
	switch key {
	case "node.id":
		return fmt.Sprint(n.ID), true
	case "server.state":
		return n.state, true
	case "cluster.xml":
		for _, n := range c.nodes {
			text += fmt.Sprintf("<server><id>%d</id><host>127.0.0.1</host><socket-port>1</socket-port><admin-port>%d</admin-port>"+
				"<partitions>%s</partitions><zone-id>%d</zone-id></server>\r\n", n.ID, n.listener.Addr().(*net.TCPAddr).Port,
				strings.ReplaceAll(strings.Trim(fmt.Sprint(n.Partitions), "[]"), " ", ", "), n.Zone)
		}
		return "<cluster><name>stand-in</name>" + text + "</cluster>", true
	}
	for _, store := range c.config.Stores {
		if key == store.Name || key == "stores.xml" {
			text += store.XML()
		}
	}
	return "<stores>" + text + "</stores>", text != ""
}

func (s Store) engine() string {
	if s.Engine == "" {
		return "bdb"
	}
	return s.Engine
}

// XML returns the store's element.
func (s Store) XML() string {
	zones := ""
	for zone, replicas := range s.Zones {
		zones += fmt.Sprintf(`<replication-factor zone-id="%d">%d</replication-factor>`, zone, replicas)
	}
	if zones != "" {
		zones = "<routing-strategy>zone-routing</routing-strategy><zone-replication-factor>" + zones + "</zone-replication-factor>"
	}
	return fmt.Sprintf("<store><name>%s</name><persistence>%s</persistence><routing>client</routing>%s"+
		"<replication-factor>%d</replication-factor><key-serializer>%s</key-serializer>"+
		"<value-serializer>%s</value-serializer></store>", s.Name, s.engine(), zones, s.Replicas, s.Key, s.Value)
}
