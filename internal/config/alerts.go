package config

import (
	"errors"

	"github.com/duepost/duepost/internal/notice"
	"github.com/duepost/duepost/internal/proxy"
)

// Mailer returns the mail server that valid settings describe, or nil.
func (s *Settings) Mailer() *notice.Mailer {
	mailer, _ := notice.NewMailer(s.SMTPURL, s.BaseURL, proxy.Route{Proxy: s.Proxy()}.DialContext)
	return mailer
}

// AlertTarget returns where valid settings send the server's own trouble, if anywhere.
func (s *Settings) AlertTarget() (target notice.Target, isSet bool) {
	target, err := notice.ParseTarget(s.AlertURL, "")
	return target, err == nil
}

func (s *Settings) checkSMTPURL() error {
	_, err := notice.NewMailer(s.SMTPURL, s.BaseURL, nil)
	return err
}

func (s *Settings) checkAlertURL() error {
	if s.AlertURL == "" {
		return nil
	}
	target, err := notice.ParseTarget(s.AlertURL, "")
	if err == nil && target.Format == notice.Mail && s.SMTPURL == "" {
		return errors.New("is a mail address, which needs SMTP_URL")
	}
	return err
}
