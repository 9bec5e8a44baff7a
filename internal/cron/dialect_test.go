package cron_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/cron"
)

func TestAnotherDialectIsRefusedWithItsEquivalent(t *testing.T) {
	t.Parallel()
	for expr, want := range map[string]string{
		"0 1 * * ? *":               "0 1 * * *",
		"0/15 * * * ? *":            "0/15 * * * *",
		"0 18 ? * 2-6 *":            "0 18 * * MON-FRI",
		"0 18 ? * 1,4,7 *":          "0 18 * * SUN,WED,SAT",
		"0 18 ? * 2/2 *":            "0 18 * * MON/2",
		"0 18 ? * 3#2 *":            "0 18 * * TUE#2",
		"0 18 ? * L *":              "0 18 * * SAT",
		"15 10 ? * 6L 2027-2030":    "15 10 * * 5L",
		"cron(0 12 L * ? *)":        "0 12 L * *",
		"TZ=Asia/Tokyo 0 1 * * ? *": "TZ=Asia/Tokyo 0 1 * * *",
		"0 15 10 ? * 2 *":           "15 10 * * MON",
		"30 15 10 * * ? 2027":       "30 15 10 * * *",
		"rate(5 minutes)":           "@every 5m",
		"rate(2 days)":              "@every 48h",
		"? 9 * * *":                 "* 9 * * *",
		"0 0 9 * ? 1":               "0 0 9 * * 1",
	} {
		_, err := cron.ParseNew(expr)
		require.ErrorContains(t, err, "write "+strconv.Quote(want), expr)
		_, err = cron.ParseNew(want)
		require.NoError(t, err)
	}
	_, err := cron.ParseNew("0 22-2 * * ? 2027")
	assert.ErrorContains(t, err, "runs in every year, and correct its hour field")
}

func TestAStoredExpressionKeepsItsTimesAndIsFlagged(t *testing.T) {
	t.Parallel()
	for expr, words := range map[string]string{
		"0 1 * * ? *":    "At minute 1, every hour",
		"0/15 * * * ? *": "Every 15 seconds",
		"0 ? * * *":      "Every hour",
	} {
		schedule, err := cron.Parse(expr)
		require.NoError(t, err)
		assert.Equal(t, words, schedule.Describe())
		assert.Regexp(t, words+`.*write "`, cron.Warning(expr))
	}
	for _, expr := range []string{"0 1 * * *", "0 1 ? * MON", "0 0 1 * * ?", "0 0 1 ? * *", ""} {
		assert.Empty(t, cron.Warning(expr), expr)
	}
}
