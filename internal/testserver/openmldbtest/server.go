package openmldbtest

import (
	"bufio"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"io"
	"net"
	"strings"
)

// The positions of the servers in a cluster. Tablets count from 0.
const nameServer = -1

// maxFrameBytes is brpc's limit, past which it drops the connection.
const maxFrameBytes = 64 << 20

// Call is a request that a server has received.
type Call struct {
	Method          string
	Partition, Part int
	IsIndex, IsEOF  bool // of a BulkLoad
	Bytes           int  // of the message and the attachment
}

// Fault is what goes wrong with a call. The zero Fault is nothing.
type Fault struct {
	Code     int  // refuses the call; from 1001 on, as brpc does
	Applied  bool // lets the call take effect first
	HangUp   bool // closes the connection in place of an answer
	Silent   bool // never answers
	NoBinlog bool // answers a BulkLoad with success, but does not count its binlog
}

func (c *Cluster) listen(server int) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		c.t.Fatal(err)
	}
	c.closeAtEnd(listener)
	c.running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			c.closeAtEnd(conn)
			c.running.Go(func() {
				defer conn.Close()
				if err := catch(func() { c.serve(conn, server) }); err != nil {
					c.complain(err.Error())
				}
			})
		}
	})
	return listener.Addr().String()
}

func (c *Cluster) serve(conn net.Conn, server int) {
	in := bufio.NewReader(conn)
	for first := true; ; first = false {
		var header [12]byte
		if _, err := io.ReadFull(in, header[:]); err != nil {
			return
		}
		size, metaSize := binary.BigEndian.Uint32(header[4:]), binary.BigEndian.Uint32(header[8:])
		need(string(header[:4]) == "PRPC" && metaSize <= size && size <= maxFrameBytes, "a frame has a bad header")
		body := make([]byte, size)
		if _, err := io.ReadFull(in, body); err != nil {
			return
		}
		meta := readFlat(body[:metaSize], "b-nnn-b")
		need(meta.numbers[3] == 0 && meta.counts[4] == 1 && meta.numbers[5] <= uint64(size-metaSize), "a frame has a bad meta")
		if first && !c.admits(string(meta.bytes[7])) {
			return
		}
		names, split := readFlat(meta.bytes[1], "bbn"), size-uint32(meta.numbers[5])
		reply, fault := c.dispatch(server, string(names.bytes[1]), string(names.bytes[2]), body[metaSize:split], body[split:])
		if fault.Silent {
			_, _ = io.Copy(io.Discard, in)
		}
		if fault.Silent || fault.HangUp {
			return
		}
		response := fields().number(1, 0)
		if fault.Code > 1000 {
			response, reply = answer(fault.Code, "refused by brpc"), nil
		}
		replyMeta := fields().child(2, response).number(3, 0).number(4, int(meta.numbers[4]))
		frame := binary.BigEndian.AppendUint32([]byte("PRPC"), uint32(len(replyMeta)+len(reply)))
		frame = binary.BigEndian.AppendUint32(frame, uint32(len(replyMeta)))
		if _, err := conn.Write(append(append(frame, replyMeta...), reply...)); err != nil {
			return
		}
	}
}

func (c *Cluster) admits(login string) bool {
	hash := sha256.Sum256([]byte(c.options.Password))
	return c.options.User == "" || login == "u"+c.options.User+":1"+hex.EncodeToString(hash[:])
}

var requestShapes = map[string]string{
	"GetTableStatus": "nnn", "GetTableSchema": "nn", "GetBulkLoadInfo": "nn", "BulkLoad": bulkLoadShape, "Put": "-nbnnb---nn",
	"Get": getShape,
}

func (c *Cluster) dispatch(server int, service, method string, request, attachment []byte) (reply builder, fault Fault) {
	shape := requestShapes[method]
	switch {
	case server == nameServer && strings.TrimPrefix(service, "openmldb.nameserver.") != "NameServer",
		server != nameServer && strings.TrimPrefix(service, "openmldb.api.") != "TabletServer":
		return nil, Fault{Code: 1001}
	case server == nameServer && method == "ShowTable":
		fault = c.faultFor(Call{Method: method})
		if fault.Code != 0 {
			return fields().number(2, fault.Code).text(3, "injected"), fault
		}
		return c.showTable(readFlat(request, "bbn")), fault
	case server == nameServer || shape == "":
		return nil, Fault{Code: 1002}
	}
	f := readFlat(request, shape)
	id, call := int(f.numbers[1]), Call{Method: method, Partition: int(f.numbers[2]), Bytes: len(request) + len(attachment)}
	switch method {
	case "Put":
		id, call.Partition = int(f.numbers[4]), int(f.numbers[5])
	case "BulkLoad":
		call.Part, call.IsIndex, call.IsEOF = int(f.numbers[3]), f.counts[6] > 0, f.numbers[7] != 0
	}
	fault = c.faultFor(call)
	if fault.Applied || fault.Code == 0 && !fault.HangUp && !fault.Silent {
		var crashed bool
		reply, crashed = c.handle(server, id, call, request, attachment, fault.NoBinlog)
		fault.HangUp = fault.HangUp || crashed
	}
	if fault.Code != 0 && method == "GetTableStatus" {
		reply = fields().number(2, fault.Code).text(3, "injected")
	} else if fault.Code != 0 {
		reply = answer(fault.Code, "injected")
	}
	return reply, fault
}

func (c *Cluster) showTable(request flat) builder {
	c.mu.Lock()
	defer c.mu.Unlock()
	b := fields()
	for _, t := range c.tables {
		if t.Database == string(request.bytes[2]) && (request.counts[1] == 0 || t.Name == string(request.bytes[1])) {
			b = b.child(1, t.info(func(partition int) string { return c.Tablets[t.partitions[partition].tablet] }, false))
		}
	}
	return b.number(2, 0).text(3, "ok")
}

// codeComplaint answers a request that a real tablet would accept, and mishandle.
const codeComplaint = 999

func (c *Cluster) handle(tablet, id int, call Call, request, attachment []byte, noBinlog bool) (reply builder, crashed bool) {
	p, isAggregated := c.find(id, call.Partition)
	if p == nil && call.Method == "GetTableStatus" {
		return fields().number(2, 0), false
	} else if p == nil {
		return answer(100, "table does not exist"), false
	}
	if !p.mu.TryLock() {
		p.mu.Lock()
		if call.Method == "BulkLoad" {
			p.complain("requests overlap, which can drop a part's binlog")
		}
	}
	defer p.mu.Unlock()
	defer func() {
		if cause := recover(); cause != nil {
			_, crashed = cause.(crash)
			if _, ok := cause.(malformed); !ok && !crashed {
				panic(cause)
			}
			p.complain("%s", cause)
			reply = answer(codeComplaint, p.complaints[len(p.complaints)-1])
		}
	}()
	complaints, binlog := len(p.complaints), p.binlog
	switch {
	case call.Method == "GetTableStatus":
		return p.status(tablet), false
	case tablet != p.tablet:
		return answer(103, "table is follower"), false
	case call.Method == "GetTableSchema":
		meta := fields()
		for _, key := range p.columnKeys(true) {
			meta = meta.child(11, key)
		}
		return answer(0, "ok").child(3, meta), false
	case call.Method == "GetBulkLoadInfo":
		return p.bulkLoadInfo(), false
	case call.Method == "Get":
		reply = p.get(request)
	case call.Method == "Put":
		reply = p.put(request)
	default:
		if isAggregated {
			p.complain("BulkLoad into a table that is pre-aggregated")
		}
		reply = p.bulkLoad(request, attachment, !c.options.Lenient)
		if noBinlog {
			p.binlog = binlog
		}
	}
	if !c.options.Lenient && len(p.complaints) > complaints && readFlat(reply, "nb").numbers[1] == 0 {
		reply = answer(codeComplaint, p.complaints[complaints])
	}
	return reply, false
}
