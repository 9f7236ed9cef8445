//go:build integration

package s3_test

import (
	"io"
	"testing"

	"github.com/sluice/sluice/internal/testserver/foldertest"
	"github.com/sluice/sluice/internal/testserver/s3test"
)

func testWrites(t *testing.T, server *s3test.Server, _ []byte) {
	store := storeAt(t, server.URL)
	foldertest.Kills(t, store, root+"kills", false, true)

	empty := func(io.Writer) error { return nil }
	kept, dropped := must(store.Stage(t.Context(), root+"up2/a", "", empty)), must(store.Stage(t.Context(), root+"up/k=é/a", "", empty))
	must(0, store.Discard(t.Context(), root+"up"))
	if store.Publish(t.Context(), root+"up/k=é/a", "", dropped) == nil {
		t.Error("an upload has outlived Discard")
	}
	for range 2 { // as after a lost reply
		must(0, store.Publish(t.Context(), root+"up2/a", "", kept))
	}
}
