package voldemort

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"math"
	"net"
	"slices"
	"strconv"
	"strings"
)

// Store describes one store of a cluster: how it writes keys and values, and which
// nodes hold each key.
type Store struct {
	name       string
	byTime     bool // whether its engine can resolve by timestamp
	key, value serializer
	nodes      []Node
	ring       ring
}

// Node is a server that holds partitions.
type Node struct {
	ID      int
	Address string // of its admin port
}

type clusterXML struct {
	Servers []serverXML `xml:"server"`
}

type serverXML struct {
	ID         int    `xml:"id"`
	Host       string `xml:"host"`
	SocketPort int    `xml:"socket-port"`
	AdminPort  int    `xml:"admin-port"`
	Zone       int    `xml:"zone-id"`
	Partitions string `xml:"partitions"`
}

type storesXML struct {
	Stores []storeXML `xml:"store"`
	Views  []string   `xml:"view>name"`
}

type storeXML struct {
	Name        string `xml:"name"`
	Persistence string `xml:"persistence"`
	Strategy    string `xml:"routing-strategy"`
	Replicas    int    `xml:"replication-factor"`
	Zones       []struct {
		ID       int `xml:"zone-id,attr"`
		Replicas int `xml:",chardata"`
	} `xml:"zone-replication-factor>replication-factor"`
	Key   serializerXML `xml:"key-serializer"`
	Value serializerXML `xml:"value-serializer"`
}

var errNoStore = errors.New("the cluster has no such store")

// ParseStore finds a store in the texts of cluster.xml and stores.xml. It refuses
// one that an encoder could not fill.
func ParseStore(cluster, stores []byte, name string) (*Store, error) {
	definition, err := findStore(stores, name)
	if err != nil {
		return nil, err
	}
	s := &Store{name: name, byTime: strings.TrimSpace(definition.Persistence) == "bdb"}
	if s.key, err = parseSerializer(definition.Key); err != nil {
		return nil, fmt.Errorf("the store's key: %w", err)
	}
	if s.value, err = parseSerializer(definition.Value); err != nil {
		return nil, fmt.Errorf("the store's value: %w", err)
	}
	servers, owners, err := parseCluster(cluster)
	if err != nil {
		return nil, fmt.Errorf("cluster.xml: %w", err)
	}
	zones, quotas := make([]int, len(servers)), map[int]int{0: definition.Replicas}
	switch strategy := strings.TrimSpace(definition.Strategy); strategy {
	case "", "consistent-routing": // as if all nodes were in one zone
	case "zone-routing":
		if quotas, err = definition.zoneQuotas(); err != nil {
			return nil, err
		}
		for i, server := range servers {
			zones[i] = server.Zone
		}
	default:
		return nil, fmt.Errorf("the store has strategy %q; only consistent-routing and zone-routing are supported", strategy)
	}
	s.ring = newRing(owners, zones, quotas)
	if s.ring.copies == 0 {
		return nil, errors.New("the store's replication factors put its keys on no node")
	}
	for _, server := range servers {
		port := cmp.Or(max(server.AdminPort, 0), server.SocketPort+1)
		s.nodes = append(s.nodes, Node{server.ID, net.JoinHostPort(strings.TrimSpace(server.Host), strconv.Itoa(port))})
	}
	return s, nil
}

func findStore(text []byte, name string) (*storeXML, error) {
	var all storesXML
	if err := xml.Unmarshal(text, &all); err != nil {
		return nil, fmt.Errorf("stores.xml: %w", err)
	}
	i := slices.IndexFunc(all.Stores, func(s storeXML) bool { return strings.TrimSpace(s.Name) == name })
	switch {
	case i < 0 && slices.Contains(all.Views, name):
		return nil, errors.New("it is a view; load the store that it is a view of")
	case i < 0:
		return nil, errNoStore
	case strings.TrimSpace(all.Stores[i].Persistence) == "read-only":
		return nil, errors.New("the store is read-only, and takes no updates")
	default:
		return &all.Stores[i], nil
	}
}

func (s *storeXML) zoneQuotas() (map[int]int, error) {
	quotas, sum := make(map[int]int), 0
	for _, zone := range s.Zones {
		quotas[zone.ID] = zone.Replicas
		sum += zone.Replicas
	}
	if sum != s.Replicas {
		return nil, fmt.Errorf("the replication factors of the store's zones add up to %d, not to %d", sum, s.Replicas)
	}
	return quotas, nil
}

// parseCluster returns the servers that have partitions, by id, and for each
// partition the index of its server.
func parseCluster(text []byte) (servers []serverXML, owners []uint32, err error) {
	var cluster clusterXML
	if err := xml.Unmarshal(text, &cluster); err != nil {
		return nil, nil, err
	}
	slices.SortFunc(cluster.Servers, func(a, b serverXML) int { return cmp.Compare(a.ID, b.ID) })
	ownerOf := make(map[int]uint32)
	for i, server := range cluster.Servers {
		if i > 0 && server.ID == cluster.Servers[i-1].ID {
			return nil, nil, fmt.Errorf("two nodes have id %d", server.ID)
		}
		words := strings.Fields(strings.ReplaceAll(server.Partitions, ",", " "))
		for _, word := range words {
			partition, err := strconv.Atoi(word)
			if _, taken := ownerOf[partition]; err != nil || partition > math.MaxUint16 || taken {
				return nil, nil, fmt.Errorf("node %d has partition %q, which is invalid or listed twice", server.ID, word)
			}
			ownerOf[partition] = uint32(len(servers))
		}
		if len(words) > 0 {
			servers = append(servers, server)
		}
	}
	for partition := range max(len(ownerOf), 1) {
		owner, ok := ownerOf[partition]
		if !ok {
			return nil, nil, fmt.Errorf("no node has partition %d", partition)
		}
		owners = append(owners, owner)
	}
	return servers, owners, nil
}
