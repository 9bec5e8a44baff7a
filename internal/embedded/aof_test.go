package embedded

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func encode(words ...string) string {
	text := fmt.Sprintf("*%d\r\n", len(words))
	for _, word := range words {
		text += fmt.Sprintf("$%d\r\n%s\r\n", len(word), word)
	}
	return text
}

func transaction(value string) string {
	return encode("MULTI") + encode("SET", "duepost:a", value) + encode("HSET", "duepost:b", "field", "1") + encode("EXEC")
}

func knownInTests(c command) bool {
	return c.words == map[string]int{"multi": 1, "exec": 1, "flushall": 1, "set": 3, "hset": 4}[strings.ToLower(string(c.head[0]))]
}

func salvageText(text string) (kept string, result salvaged) {
	content := aof(text)
	result = content.salvage(knownInTests)
	for _, part := range result.kept {
		kept += string(content[part.start:part.end])
	}
	return kept, result
}

func TestTornWriteIsFoundWhereverItIsCut(t *testing.T) {
	t.Parallel()
	whole := encode("SELECT", "0") + transaction("x")
	for _, last := range []string{transaction("a\x00\x00b"), encode("SET", "duepost:a", "x")} {
		for cut := range len(last) {
			for _, zeros := range []int{0, 1, 4096} {
				length, damagedAt := aof(whole + last[:cut] + strings.Repeat("\x00", zeros)).check()

				require.Equal(t, []int{len(whole), -1}, []int{length, damagedAt}, "cut at %d, then %d zeros", cut, zeros)
			}
		}
	}
}

func TestCommandsInATornBodyAreNeitherDamageNorRun(t *testing.T) {
	t.Parallel()
	inner := []string{encode("MULTI"), encode("SET", "k", "v"), encode("FLUSHALL"), encode("EXEC"), encode("FLUSHALL")}
	whole, last := transaction("x"), transaction("\r\n"+strings.Join(inner, "")+"and more")
	for cut := len(encode("MULTI")) + 1; cut < len(last); cut++ {
		text := whole + last[:cut]
		length, damagedAt := aof(text).check()
		kept, _ := salvageText(text)

		// A file that ends with a whole command could as well have a damaged length.
		ambiguous := slices.ContainsFunc(inner, func(c string) bool { return strings.HasSuffix(text, c) })
		require.Equal(t, ambiguous, damagedAt >= 0, "cut at %d", cut)
		require.Equal(t, len(whole), length)
		require.Equal(t, whole, kept, "cut at %d", cut)
	}
}

func TestNoFlippedBitPassesForATornWrite(t *testing.T) {
	t.Parallel()
	writes := []string{transaction(strings.Repeat("v", 120)), transaction("second"), transaction("third")}
	text := strings.Join(writes, "")
	for at := range len(text) {
		for bit := range 8 {
			flipped := aof(text)
			flipped[at] ^= 1 << bit

			if length, damagedAt := flipped.check(); damagedAt < 0 {
				require.Equal(t, len(text), length, "bit %d of byte %d", bit, at)
			}
			if at < len(writes[0]) {
				length, damagedAt := append(slices.Clone(flipped), "*1\r\n$5\r\nMU"...).check()
				require.True(t, damagedAt >= 0 || length == len(text), "bit %d of byte %d, and a torn write", bit, at)
			}
			_, result := salvageText(string(flipped))
			require.GreaterOrEqual(t, result.writes, len(writes)-1, "bit %d of byte %d", bit, at)
		}
	}
}

func TestSalvageRepairsAFlippedLength(t *testing.T) {
	t.Parallel()
	text := transaction(strings.Repeat("v", 120)) + transaction("second")

	kept, result := salvageText(strings.Replace(text, "$120", "$920", 1))

	assert.Equal(t, text, kept)
	assert.Equal(t, []int{strings.Index(text, "120")}, result.repaired)
}

func TestSalvageKeepsNoPartOfADamagedTransaction(t *testing.T) {
	t.Parallel()
	first, last := transaction("first"), transaction("last")
	damaged := transaction("second")
	damaged = strings.Repeat("\x00", 25) + damaged[25:]

	kept, result := salvageText(first + damaged + last)

	assert.Equal(t, first+last, kept)
	assert.Equal(t, []span{{len(first), len(first + damaged)}}, result.skipped)
}
