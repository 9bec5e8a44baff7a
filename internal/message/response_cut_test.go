package message

import (
	"bytes"
	"net/http"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestACutResponseFitsStaysTextAndSaysSo(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole := Response{
			Status: 500, Failure: "status 500", Body: []byte(rapid.String().Draw(t, "body")),
			Header: http.Header{"Server": rapid.SliceOfN(rapid.String(), 0, 2).Draw(t, "header")},
		}
		limit := rapid.IntRange(0, whole.Size()+1).Draw(t, "limit")

		once := whole.CutTo(limit)
		require.LessOrEqual(t, once.Size(), limit)
		require.Equal(t, whole.Size() > limit, once.Failure == whole.Failure+cutNote)

		twice := once.CutTo(limit / 2)
		require.True(t, bytes.HasPrefix(whole.Body, twice.Body) && utf8.Valid(twice.Body))
		require.Equal(t, whole.Status, twice.Status)
		require.Equal(t, whole.Failure, twice.Cause())
	})
}
