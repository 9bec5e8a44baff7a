package vector

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/duepost/duepost/internal/apps"
	"github.com/duepost/duepost/internal/database"
)

const itemsPerPage = 200

// IndexItem is an index as an export holds it, before its pages.
type IndexItem struct {
	Name       string   `msgpack:"name"`
	Dimension  int      `msgpack:"dimension"`
	Similarity string   `msgpack:"similarity"`
	Namespaces []string `msgpack:"namespaces"`
}

// PageItem is some vectors of one namespace, as an export holds them.
type PageItem struct {
	Index     string           `msgpack:"index"`
	Namespace string           `msgpack:"namespace,omitempty"`
	Vectors   []exportedVector `msgpack:"vectors"`
}

type exportedVector struct {
	ID       string          `msgpack:"id"`
	Values   []float32       `msgpack:"values"`
	Metadata json.RawMessage `msgpack:"metadata,omitempty"`
	Data     string          `msgpack:"data,omitempty"`
}

// Export emits the app's indexes. Each page is as it is when read.
func Export(ctx context.Context, app *apps.App, emitIndex func(*IndexItem) error, emitPage func(*PageItem) error) error {
	indexes, err := Indexes(ctx, app)
	for _, index := range indexes {
		item := &IndexItem{Name: index.Name, Dimension: index.Dimension, Similarity: string(index.Similarity)}
		for _, namespace := range index.Namespaces {
			item.Namespaces = append(item.Namespaces, namespace.Name)
		}
		if err == nil {
			err = emitIndex(item)
		}
		for i := 0; err == nil && i < len(item.Namespaces); i++ {
			err = exportNamespace(ctx, app, Namespace{index.Name, item.Namespaces[i]}, emitPage)
		}
	}
	return err
}

func exportNamespace(ctx context.Context, app *apps.App, namespace Namespace, emit func(*PageItem) error) error {
	next := database.VectorRange{Limit: itemsPerPage, Include: Include{Values: true, Metadata: true, Data: true}}
	for {
		items, more, err := app.Vectors().Namespace(namespace.Index, namespace.Name).Range(ctx, next)
		if err != nil || len(items) == 0 {
			return err
		}
		page := &PageItem{Index: namespace.Index, Namespace: namespace.Name}
		for _, item := range items {
			page.Vectors, next.After = append(page.Vectors, exportedVector(item)), item.ID
		}
		if err := emit(page); err != nil || !more {
			return err
		}
	}
}

// ImportIndex makes an index and its namespaces. Like ImportPage, it is not held to the app's quota.
func ImportIndex(ctx context.Context, app *apps.App, item *IndexItem) error {
	if app.Database() == nil {
		return errNoDatabase
	}
	_, err := app.Vectors().CreateIndex(ctx, item.Name, item.Dimension, database.Similarity(item.Similarity))
	for i := 0; err == nil && i < len(item.Namespaces); i++ {
		err = app.Vectors().Namespace(item.Name, item.Namespaces[i]).Upsert(ctx)
	}
	if err != nil {
		return fmt.Errorf("vector index %s: %w", item.Name, err)
	}
	return nil
}

// ImportPage stores vectors, each in place of any with its id.
func ImportPage(ctx context.Context, app *apps.App, page *PageItem) error {
	if app.Database() == nil {
		return errNoDatabase
	}
	items := make([]Item, len(page.Vectors))
	for i, exported := range page.Vectors {
		items[i] = Item(exported)
	}
	return app.Vectors().Namespace(page.Index, page.Namespace).Upsert(ctx, items...)
}
