package doctor

import (
	"context"
	"net/http"
	"time"

	"github.com/duepost/duepost/internal/client"
	"github.com/duepost/duepost/internal/config"
)

// farBehind is many times the longest that history waits to be copied.
const farBehind = time.Minute

func examineHistory(ctx context.Context, api *client.Client) (findings Report) {
	reach, err := api.Reach(ctx)
	switch {
	case client.Status(err) == http.StatusForbidden:
		findings.skip("needs a token with the read scope", databaseCheck, historyCheck)
	case err != nil:
		findings.skip("the server did not say: "+err.Error(), databaseCheck, historyCheck)
	default:
		findings.add(judgeDatabase(reach), judgeReach(reach))
	}
	return findings
}

func judgeDatabase(reach client.Reach) Finding {
	switch db := reach.Database; {
	case db == nil:
		return databaseCheck.skipped("the server has none, so history and dead letters are kept in the store's memory")
	case !db.Up:
		return databaseCheck.broken("it does not answer; messages are still delivered, and their history waits in the store").fix(seeLog)
	case db.UncopiedSince != 0 && time.Since(time.UnixMilli(db.UncopiedSince)) > farBehind:
		return databaseCheck.warning("%v; history since %s has not been copied to it", config.ByteSize(db.Bytes), moment(db.UncopiedSince)).
			fix("Check that its disk has room. The server's log has the cause.")
	default:
		return databaseCheck.ok("%v, and up to date", config.ByteSize(db.Bytes))
	}
}

func judgeReach(reach client.Reach) Finding {
	extent := "is empty"
	if reach.Since != 0 {
		extent = "reaches back to " + moment(reach.Since)
	} else if reach.Database != nil && !reach.Database.Up {
		extent = "cannot be read"
	}
	switch dropped := reach.Dropped; {
	case reach.Database != nil && !reach.Database.Up && dropped == nil:
		return historyCheck.skipped("how far back it reaches is not known while the database is down")
	case dropped != nil:
		return historyCheck.warning("%s, but %d events from %s to %s were dropped before the database had them", extent, dropped.Events, moment(dropped.From), moment(dropped.To)).
			fix("Give the store more memory, so that it can outlast the database's outages.")
	case reach.Shortened && reach.Database == nil:
		return historyCheck.warning("%s, which for lack of memory is less than HISTORY_RETENTION, %s", extent, reach.Retention).
			fix("Set DATABASE_URL, or give the store more memory.")
	case reach.Shortened:
		return historyCheck.warning("%s, which for lack of room is less than HISTORY_RETENTION, %s", extent, reach.Retention).
			fix("Raise HISTORY_MAX_BYTES, or make room on the database's disk.")
	default:
		return historyCheck.ok("%s; HISTORY_RETENTION is %s", extent, reach.Retention)
	}
}

func moment(milli int64) string {
	return time.UnixMilli(milli).Format(time.RFC3339)
}
