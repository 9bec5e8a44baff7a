package vector

import (
	"bytes"
	"encoding/json"
	"errors"

	"github.com/duepost/duepost/api/route"
	"github.com/duepost/duepost/internal/vector"
)

const success = "Success"

var errEmbedding = route.Invalid("duepost does not embed text: make the vector with a model of your own, and send it as vector")

// text is an id or a cursor, which the SDK also sends as a number.
type text string

func (t *text) UnmarshalJSON(data []byte) error {
	if data[0] == '-' || (data[0] >= '0' && data[0] <= '9') {
		*t = text(data)
	} else if json.Unmarshal(data, (*string)(t)) != nil {
		return errors.New("an id or a cursor must be a string or a number")
	}
	return nil
}

// texts keeps a list that is absent apart from one that is empty.
func texts(list []text) []string {
	if list == nil {
		return nil
	}
	plain := make([]string, len(list))
	for i, t := range list {
		plain[i] = string(t)
	}
	return plain
}

// components refuses null, which is how the SDK sends NaN, and which Go would read as 0.
type components []float32

func (v *components) UnmarshalJSON(data []byte) error {
	if data[0] == '[' && bytes.Contains(data, []byte("null")) {
		return errors.New("a vector must hold only numbers, and this one has null or NaN")
	}
	return json.Unmarshal(data, (*[]float32)(v))
}

// sparse is any field of a sparse or hybrid index.
type sparse struct{}

func (*sparse) UnmarshalJSON([]byte) error {
	return errors.New("duepost has no sparse or hybrid indexes: leave out sparseVector, weightingStrategy, fusionAlgorithm and queryMode")
}

type flagsJSON struct {
	IncludeVectors  bool `json:"includeVectors"`
	IncludeMetadata bool `json:"includeMetadata"`
	IncludeData     bool `json:"includeData"`
}

func (f flagsJSON) include() vector.Include {
	return vector.Include{Values: f.IncludeVectors, Metadata: f.IncludeMetadata, Data: f.IncludeData}
}

type itemJSON struct {
	ID       string          `json:"id"`
	Score    *float32        `json:"score,omitempty"`
	Vector   []float32       `json:"vector,omitempty"`
	Metadata json.RawMessage `json:"metadata,omitempty"`
	Data     string          `json:"data,omitempty"`
}

func renderItem(item *vector.Item) *itemJSON {
	if item == nil {
		return nil
	}
	return &itemJSON{ID: item.ID, Vector: item.Values, Metadata: item.Metadata, Data: item.Data}
}

func renderItems(items []*vector.Item) []*itemJSON {
	rendered := make([]*itemJSON, len(items))
	for i, item := range items {
		rendered[i] = renderItem(item)
	}
	return rendered
}

func renderHits(hits []vector.Hit) []*itemJSON {
	rendered := make([]*itemJSON, len(hits))
	for i := range hits {
		rendered[i] = renderItem(&hits[i].Vector)
		rendered[i].Score = new(float32(hits[i].Score))
	}
	return rendered
}

// takeNothing refuses a body but for the empty list that the SDK sends when it has nothing to say.
func takeNothing(c *route.Call) error {
	items, many, err := route.BindOneOrMany[struct{}](c, 1)
	if err == nil && many && len(items) > 0 {
		return route.Invalid("this call takes no body")
	}
	return err
}

func refuseEmbedding(*route.Call, vector.Namespace) (any, error) {
	return nil, errEmbedding
}
