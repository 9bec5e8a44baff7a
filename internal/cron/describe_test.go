package cron_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/duepost/duepost/internal/cron"
)

func TestAnExpressionIsDescribedInWords(t *testing.T) {
	t.Parallel()
	for expression, want := range map[string]string{
		"* * * * *":                    "Every minute",
		"* * * * * *":                  "Every second",
		"*/10 * * * * *":               "Every 10 seconds",
		"30 * * * * *":                 "At second 30, every minute",
		"*/15 * * * *":                 "Every 15 minutes",
		"*/25 * * * *":                 "At minute 0, 25 and 50, every hour",
		"*/5 9-17 * * MON-FRI":         "Every 5 minutes, from 09:00 to 17:59 on Monday to Friday",
		"*/5 1,13 * * *":               "Every 5 minutes, in hours 1 and 13",
		"@hourly":                      "Every hour",
		"0 */2 * * *":                  "Every 2 hours",
		"0 9-17 * * *":                 "On the hour, 09:00 to 17:00",
		"CRON_TZ=Asia/Tokyo 0 0 * * *": "At 00:00 every day",
		"5 30 9,17 * * SAT,SUN":        "At 09:30:05 and 17:30:05 on Sunday and Saturday",
		"@yearly":                      "At 00:00 on day 1 of the month in January",
		"0 6 1,15 * 1":                 "At 06:00 on day 1 and 15 of the month and also on Monday",
		"0 6 1-31 * 1":                 "At 06:00 every day",
		"0 20 L * *":                   "At 20:00 on the last day of the month",
		"0 9 * * 5L":                   "At 09:00 on the last Friday of the month",
		"0 9 * * monday#1,7#3":         "At 09:00 on the first Monday and the third Sunday of the month",
		"0 9 15W,lw * ?":               "At 09:00 on the weekday nearest day 15 and the last weekday of the month",
		"0 9 1,L-2 * *":                "At 09:00 on day 1 of the month and also on the last day but 2 of the month",
		"0 9 * April-JULY Tues,friday": "At 09:00 on Tuesday and Friday in April to July",
		"@every 90m":                   "Every 90 minutes",
		"@every 1h":                    "Every hour",
	} {
		schedule, err := cron.ParseNew(expression)
		require.NoError(t, err)
		assert.Equal(t, want, schedule.Describe(), expression)
	}
}
