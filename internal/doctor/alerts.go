package doctor

func (r *Report) examineAlerts(site site) {
	if site.settings == nil {
		r.skip("the server's settings are not known here", alertsCheck)
	} else if target, isSet := site.settings.AlertTarget(); isSet {
		r.add(alertsCheck.ok("the server's own trouble goes to %s", target))
	} else {
		r.add(alertsCheck.warning("ALERT_URL is not set, so nobody is told when the store, the database or a backup fails").
			fix("Set ALERT_URL to a Slack, Discord or other webhook's URL, or to a mailto: address."))
	}
}
