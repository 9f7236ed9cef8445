package kafka

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/twmb/avro"
)

// frameBytes is a zero and a schema's id, which come before what a registry's serializer has written.
const frameBytes = 5

func isFramed(data []byte) bool { return len(data) >= frameBytes && data[0] == 0 }

// unframe returns JSON, which is a part of data or else lies in the buffer.
func (e *encoder) unframe(ctx context.Context, buffer *[]byte, data []byte) (text []byte, err error) {
	id, payload := binary.BigEndian.Uint32(data[1:]), data[frameBytes:]
	if e.registry == nil {
		if !json.Valid(payload) {
			return nil, badRecord{errors.New("it needs a schema registry; set SCHEMA_REGISTRY_URL, or add ?registry=URL to the path")}
		}
		return payload, nil
	}
	s := e.schemas[id]
	if s == nil {
		if s, err = e.registry.schema(ctx, id); err != nil {
			return nil, err
		} else if e.schemas == nil {
			e.schemas = map[uint32]*schema{}
		}
		e.schemas[id] = s
	}
	if s.avro == nil {
		return payload, s.refusal
	}
	if *buffer, err = e.transcoder.toJSON((*buffer)[:0], s.avro, payload); err != nil {
		return nil, badRecord{fmt.Errorf("it is no Avro of schema %d: %w", id, err)}
	}
	return *buffer, nil
}

// A schema is what an id stands for. That of JSON has no field set.
type schema struct {
	avro    *avroType
	refusal error // a badRecord
}

// A registry is a client of Confluent's schema registry, or of one like it.
type registry struct {
	url                *url.URL
	client             *http.Client
	username, password string
	patience           time.Duration

	mu      sync.Mutex
	schemas map[uint32]*schema
}

func newRegistry(config Config) (*registry, error) {
	address, err := url.Parse(config.Registry)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.User != nil || address.RawQuery != "" {
		return nil, errors.New("the schema registry's URL must be like https://host:8081, with any credentials in " +
			"SCHEMA_REGISTRY_USERNAME and SCHEMA_REGISTRY_PASSWORD")
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.TLS.Clone()}
	if config.TLS != nil {
		transport.TLSClientConfig.ServerName = "" // which is the brokers'
	}
	return &registry{
		url: address, client: &http.Client{Transport: transport, Timeout: 30 * time.Second},
		username: config.RegistryUsername, password: config.RegistryPassword,
		patience: cmp.Or(config.RetryFor, usualPatience), schemas: map[uint32]*schema{},
	}, nil
}

// An entry is the registry's answer.
type entry struct {
	Schema     string `json:"schema"`
	Type       string `json:"schemaType"`
	References []struct {
		Subject string `json:"subject"`
		Version int    `json:"version"`
	} `json:"references"`
	ErrorCode int `json:"error_code"`
}

const codeNoSchema = 40403

// schema fails only if the registry does. What is wrong with a schema is the fault of its records.
func (r *registry) schema(ctx context.Context, id uint32) (*schema, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if s := r.schemas[id]; s != nil {
		return s, nil
	}
	found, err := r.get(ctx, "schemas", "ids", fmt.Sprint(id))
	if err != nil {
		return nil, err
	}
	s := new(schema)
	switch {
	case found.ErrorCode == codeNoSchema:
		s.refusal = badRecord{fmt.Errorf("the schema registry has no schema %d", id)}
	case found.Type == "" || found.Type == "AVRO":
		texts, err := r.withReferences(ctx, found, map[string]bool{})
		if err != nil {
			return nil, err
		} else if s.avro, err = parseAvro(texts); err != nil {
			s.refusal = badRecord{fmt.Errorf("schema %d: %w", id, err)}
		}
	case found.Type != "JSON":
		s.refusal = badRecord{fmt.Errorf("schema %d is of the type %q, and sluice reads only Avro and JSON", id, found.Type)}
	}
	r.schemas[id] = s
	return s, nil
}

// withReferences returns the text of a schema, after those of the schemas that it needs and that are not yet seen.
func (r *registry) withReferences(ctx context.Context, of entry, seen map[string]bool) (texts []string, _ error) {
	const mostReferences = 1000
	for _, reference := range of.References {
		name := fmt.Sprint(reference)
		if seen[name] {
			continue
		} else if len(seen) == mostReferences {
			return nil, fmt.Errorf("a schema refers to more than the limit of %d others", mostReferences)
		}
		seen[name] = true
		found, err := r.get(ctx, "subjects", url.PathEscape(reference.Subject), "versions", fmt.Sprint(reference.Version))
		if err != nil {
			return nil, err
		}
		needed, err := r.withReferences(ctx, found, seen)
		if err != nil {
			return nil, err
		}
		texts = append(texts, needed...)
	}
	return append(texts, of.Schema), nil
}

func parseAvro(texts []string) (_ *avroType, err error) {
	var named avro.SchemaCache
	var last *avro.Schema
	for _, text := range texts {
		if last, err = named.Parse(text); err != nil {
			return nil, err
		}
	}
	return compile(last.Root())
}

func (r *registry) get(ctx context.Context, path ...string) (found entry, _ error) {
	const mostBytes = 16 << 20
	err := retry(ctx, r.patience, func(bool) error {
		request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url.JoinPath(path...).String(), nil)
		if err != nil {
			return backoff.Permanent(err)
		} else if r.username != "" {
			request.SetBasicAuth(r.username, r.password)
		}
		response, err := r.client.Do(request)
		if err != nil {
			return judge(err)
		}
		defer response.Body.Close()
		body, err := io.ReadAll(io.LimitReader(response.Body, mostBytes))
		found = entry{}
		if err != nil || json.Unmarshal(body, &found) == nil && (found.Schema != "" || found.ErrorCode == codeNoSchema) {
			return err
		}
		err = fmt.Errorf("%s answers %s, with no schema", request.URL, response.Status)
		if status := response.StatusCode; status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests {
			return backoff.Permanent(err)
		}
		return err
	})
	if err != nil {
		return found, fmt.Errorf("the schema registry: %w", err)
	}
	return found, nil
}
