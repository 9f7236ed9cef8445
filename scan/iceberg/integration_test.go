//go:build integration

package iceberg_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"github.com/sluice/sluice"
	"github.com/sluice/sluice/internal/testserver/s3test"
	"github.com/sluice/sluice/scan/iceberg/rest"
	"github.com/sluice/sluice/scan/s3"
)

// post asks the catalogue for a change, as a writer would.
func post(t *testing.T, url string, body object) {
	t.Helper()
	text := must(json.Marshal(body))
	sum := sha256.Sum256(text)
	request := must(http.NewRequestWithContext(t.Context(), http.MethodPost, url, bytes.NewReader(text)))
	request.Header.Set("X-Amz-Content-Sha256", hex.EncodeToString(sum[:]))
	keys := aws.Credentials{AccessKeyID: s3test.AccessKeyID, SecretAccessKey: s3test.SecretAccessKey}
	check(v4.NewSigner().SignHTTP(t.Context(), keys, request, hex.EncodeToString(sum[:]), "s3", "us-east-1", time.Now()))
	response, err := http.DefaultClient.Do(request)
	check(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s: %s", url, response.Status, must(io.ReadAll(response.Body)))
	}
}

func TestSeaweedFS(t *testing.T) {
	server := s3test.Start(t)
	server.MakeWarehouse(t, "house")
	optionsFor := func(secret string) []sluice.Option {
		store := s3.New(s3.Config{Endpoint: server.URL, AccessKeyID: s3test.AccessKeyID, SecretAccessKey: secret})
		t.Cleanup(func() { store.Close() })
		return []sluice.Option{sluice.Store("s3", store), sluice.Feeds(rest.Kind(rest.Config{Sign: store.Sign}))}
	}
	b := newTable(t, id)
	b.options = optionsFor(s3test.SecretAccessKey)
	routes := server.CatalogURL + "/v1/house/namespaces"
	post(t, routes, object{"namespace": []string{"shop"}})
	post(t, routes+"/shop/tables", object{"name": "orders", "schema": b.list("schemas")[0]})
	query := "SELECT * FROM 'iceberg+" + server.CatalogURL + "/shop.orders?prefix=house&sigv4=s3'"
	b.want(query, "")

	publish := func(snapshot object) {
		for name, file := range b.files {
			server.Put(t, name, file.Data)
		}
		snapshot["sequence-number"], snapshot["timestamp-ms"] = b.commits, time.Now().UnixMilli()
		post(t, routes+"/shop/tables/orders", object{"requirements": []object{}, "updates": []object{
			{"action": "add-snapshot", "snapshot": snapshot},
			{"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": snapshot["snapshot-id"]},
		}})
	}
	first := b.data(ids(1, 2, 3)...)
	publish(b.append(first))
	b.want(query, "1 2 3")
	publish(b.commit("overwrite", b.data(ids(4)...), b.positionDelete(row{first.path(), int64(0)}), b.equalityDelete([]column{id}, ids(3, 4)...)))
	b.want(query, "2 4")
	b.want(query+" AT (VERSION => 101)", "1 2 3")
	b.want("SELECT * FROM '"+location+"'", "2 4")
	b.want("SELECT * FROM '"+location+"/metadata/v2.metadata.json'", "1 2 3")

	b.refuses(strings.Replace(query, "orders", "nothing", 1), "404 Not Found")
	b.options = optionsFor("wrong")
	b.refuses(query, "the catalogue answered 403")
}
