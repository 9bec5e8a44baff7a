package vector

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/gin-gonic/gin"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/vector"
)

// givenItem is an item, or in an update the changes to one. A field that is absent or null is nil.
type givenItem struct {
	ID           text             `json:"id"`
	Vector       components       `json:"vector"`
	Metadata     *json.RawMessage `json:"metadata"`
	Data         *string          `json:"data"`
	SparseVector *sparse          `json:"sparseVector"`
}

func orZero[T any](given *T) T {
	return *cmp.Or(given, new(T))
}

func upsert(c *route.Call, namespace vector.Namespace) (any, error) {
	in, many, err := route.BindOneOrMany[givenItem](c, vector.MaxItems)
	if err != nil {
		return nil, err
	} else if len(in) == 0 && !many {
		return nil, route.Invalid("the body must be an item or a list of items")
	}
	items := make([]vector.Item, len(in))
	for i := range in {
		if in[i].Vector == nil && in[i].Data != nil {
			return nil, errEmbedding
		}
		items[i] = vector.Item{ID: string(in[i].ID), Values: in[i].Vector, Metadata: orZero(in[i].Metadata), Data: orZero(in[i].Data)}
	}
	return success, vector.Upsert(c.Ctx(), c.Caller, namespace, items)
}

// upsertData is where the SDK sends items that have no vector, and so also an empty list.
func upsertData(c *route.Call, _ vector.Namespace) (any, error) {
	in, many, err := route.BindOneOrMany[json.RawMessage](c, vector.MaxItems)
	if err == nil && (len(in) > 0 || !many) {
		err = errEmbedding
	}
	return success, err
}

func update(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		givenItem
		Mode string `json:"metadataUpdateMode"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	mode := strings.ToUpper(in.Mode)
	if mode != "" && mode != "OVERWRITE" && mode != "PATCH" {
		return nil, route.Invalid("metadataUpdateMode must be OVERWRITE or PATCH")
	}
	changes := vector.Changes{Values: in.Vector, Metadata: orZero(in.Metadata), Data: in.Data, IsPatch: mode == "PATCH"}
	updated, err := vector.Update(c.Ctx(), c.Caller, namespace, string(in.ID), changes)
	return gin.H{"updated": updated}, err
}

func deleteItems(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		IDs    []text `json:"ids"`
		Prefix string `json:"prefix"`
		Filter string `json:"filter"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	deleted, err := vector.Delete(c.Ctx(), c.Caller, namespace, vector.Selection{IDs: texts(in.IDs), Prefix: in.Prefix, Filter: in.Filter})
	return gin.H{"deleted": deleted}, err
}

func reset(c *route.Call, namespace vector.Namespace) (any, error) {
	if err := takeNothing(c); err != nil {
		return nil, err
	}
	switch value, all := c.GetQuery("all"); {
	case !all:
		return success, vector.Reset(c.Ctx(), c.Caller, namespace)
	case namespace.Name != "" || (value != "" && value != "true"):
		return nil, route.Invalid("write reset?all to empty every namespace, or reset/<namespace> to empty one")
	}
	return success, vector.ResetAll(c.Ctx(), c.Caller, namespace.Index)
}

func deleteNamespace(c *route.Call, namespace vector.Namespace) (any, error) {
	if err := takeNothing(c); err != nil {
		return nil, err
	}
	return success, vector.DeleteNamespace(c.Ctx(), c.Caller, namespace)
}

func renameNamespace(c *route.Call, namespace vector.Namespace) (any, error) {
	var in struct {
		Namespace      string `json:"namespace"`
		NewNamespace   string `json:"newNamespace"`
		DeleteExisting bool   `json:"deleteExisting"`
	}
	if err := c.BindBody(&in); err != nil {
		return nil, err
	}
	namespace.Name = in.Namespace
	renamed, err := vector.RenameNamespace(c.Ctx(), c.Caller, namespace, in.NewNamespace, in.DeleteExisting)
	return gin.H{"renamed": renamed}, err
}
