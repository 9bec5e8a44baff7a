package redisx_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/redisx"
)

type parcel struct {
	To   string `msgpack:"to"`
	Body []byte `msgpack:"body,omitempty"`
	Tags []int  `msgpack:"tags"`
}

func TestAReaderReadsWhatWasEncodedAndFailsOnAnyPartOfIt(t *testing.T) {
	t.Parallel()
	packed := redisx.Encode([]any{int64(1) << 40, "text"}, false, "some", map[string]int{"skipped": 1}, &parcel{"a", []byte("body"), []int{1}})
	readAll := func(packed string) ([]any, error) {
		r := redisx.NewReader(packed)
		values := []any{r.Len(), r.Int(), r.Text(), r.OptionalText(), r.OptionalText()}
		r.Skip()
		_, body := r.Cut("body")
		return append(values, string(body)), r.Err()
	}
	values, err := readAll(packed)
	require.NoError(t, err)
	assert.Equal(t, []any{2, int64(1) << 40, "text", "", "some", "body"}, values)
	for size := range len(packed) {
		_, err := readAll(packed[:size])
		assert.ErrorIs(t, err, redisx.ErrDamaged, "%d bytes", size)
	}
}

func TestMapsHaveEqualRestsOnlyIfTheyDifferInWhatIsCut(t *testing.T) {
	t.Parallel()
	restOf := func(to, body string, tags ...int) [2]string {
		r := redisx.NewReader(redisx.Encode(&parcel{to, []byte(body), tags}, body))
		rest, _ := r.Cut("body")
		require.NoError(t, r.Err())
		return rest
	}
	assert.Equal(t, restOf("a", "one", 1), restOf("a", "another", 1))
	for _, other := range [][2]string{restOf("b", "one", 1), restOf("a", "one", 2), restOf("a", "", 1)} {
		assert.NotEqual(t, restOf("a", "one", 1), other)
	}
}
