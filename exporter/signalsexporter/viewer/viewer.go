// Package viewer serves the exporter's routes and page from a record or a report, without a Collector.
package viewer

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"time"

	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/record"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/server"
	"github.com/gpuprof/gpuprof/exporter/signalsexporter/internal/store"
	"github.com/gpuprof/gpuprof/internal/base/boltfile"
	"github.com/gpuprof/gpuprof/internal/model/document"
	"github.com/gpuprof/gpuprof/internal/model/vocab"
)

var errNothing = errors.New("nothing was recorded: the run ended in its first seconds, or the disk did not keep its writes")

// Recorded is a record that has been read.
type Recorded struct {
	// Damage, if set, says that some of it could not be, or was never written.
	Damage string
	store  *store.Store
}

// Open reads the file of a file_storage extension. exit, if set, is how its run ended, in case the record lacks that.
func Open(ctx context.Context, path string, exit *document.Ending) (*Recorded, error) {
	client, err := boltfile.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, boltfile.ErrEmpty) {
		return nil, errNothing
	} else if err != nil {
		return nil, err
	}
	defer client.Close(ctx)
	found := &Recorded{store: store.NewReplay()}
	switch err := record.NewManifest(found.store).Load(ctx, client); {
	case errors.Is(err, record.ErrDamaged) && !found.store.Empty():
		found.Damage = record.DamageReason
		found.store.SetRecording(vocab.StateDegraded, found.Damage)
	case err != nil:
		return nil, err
	case found.store.Empty():
		return nil, errNothing
	}
	if exit != nil && exit.How != document.EndCutOff {
		if lost := found.store.SetExit(exit); lost > record.Interval && found.Damage == "" {
			found.Damage = fmt.Sprintf("the record stops %v before the run ended, so its last work and errors are missing", lost.Round(time.Second))
			found.store.SetRecording(vocab.StateDegraded, found.Damage)
		}
	}
	return found, nil
}

// Handler is for a listener on the loopback. token, if set, is the bearer token that it needs.
func (r *Recorded) Handler(token string) http.Handler {
	return server.New(r.store, server.Access{Token: token, Loopback: true})
}

// Report is Recorded.Handler for a document.
func Report(doc *document.Document, token string) http.Handler {
	return server.NewReport(doc, server.Access{Token: token, Loopback: true})
}
