package doctor

import "fmt"

// Status is how a check came out.
type Status string

// A warning is a risk to something that works now. Only Broken fails the examination.
const (
	OK      Status = "ok"
	Warning Status = "warning"
	Broken  Status = "broken"
	Skipped Status = "skipped"
)

// Check names something that is examined.
type Check string

const (
	settingsCheck    Check = "settings"
	storeCheck       Check = "store"
	commandsCheck    Check = "commands"
	persistenceCheck Check = "persistence"
	evictionCheck    Check = "eviction"
	memoryCheck      Check = "memory"
	storeClockCheck  Check = "store clock"
	cacheCheck       Check = "cache"
	proxyCheck       Check = "proxy"
	alertsCheck      Check = "alerts"
	serverCheck      Check = "server"
	serverClockCheck Check = "server clock"
	databaseCheck    Check = "database"
	historyCheck     Check = "history"
	backupCheck      Check = "backup"
	quotasCheck      Check = "quotas"
	tokensCheck      Check = "tokens"
	keysCheck        Check = "keys"
	roundTripCheck   Check = "round trip"
)

// Finding is one result of a check. Its text may quote a server, but holds no secret.
type Finding struct {
	Check  Check  `json:"check"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Fix    string `json:"fix,omitempty"`
}

func (c Check) ok(format string, args ...any) Finding      { return c.found(OK, format, args...) }
func (c Check) warning(format string, args ...any) Finding { return c.found(Warning, format, args...) }
func (c Check) broken(format string, args ...any) Finding  { return c.found(Broken, format, args...) }
func (c Check) skipped(format string, args ...any) Finding { return c.found(Skipped, format, args...) }

func (c Check) found(status Status, format string, args ...any) Finding {
	return Finding{Check: c, Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (f Finding) fix(advice string) Finding {
	f.Fix = advice
	return f
}

// Report has at least one finding for every check.
type Report []Finding

// Count returns how many findings have status.
func (r Report) Count(status Status) (count int) {
	for _, finding := range r {
		if finding.Status == status {
			count++
		}
	}
	return count
}

func (r *Report) add(findings ...Finding) { *r = append(*r, findings...) }

func (r *Report) skip(reason string, checks ...Check) {
	for _, check := range checks {
		r.add(check.skipped("%s", reason))
	}
}
