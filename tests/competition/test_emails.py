"""The mail queue, against a loopback SMTP server that is down, slow and back."""

import re
from datetime import timedelta

import pytest
from allauth.account.models import EmailAddress
from django.core.mail import send_mail
from django.utils import timezone

from competition.models import OutgoingEmail
from competition.services import emails, job_runner
from tests.helpers.factories import claim_job, run_background_jobs, submit_and_score
from tests.helpers.site_process import wait_until
from tests.helpers.smtp_server import SmtpServer

CONSOLE_URL = "/competitions/morpho/organize/"
PASSWORD = "correct horse battery"


@pytest.fixture
def smtp_server():
    with SmtpServer() as server:
        yield server


@pytest.fixture
def mail_settings(db, settings, smtp_server):
    settings.SENDS_MAIL = True
    settings.MAILERS = {
        "default": {"BACKEND": "competition.services.emails.QueueBackend"},
        "smtp": {
            "BACKEND": "django.core.mail.backends.smtp.EmailBackend",
            "OPTIONS": {"host": "127.0.0.1", "port": smtp_server.port, "timeout": 30},
        },
    }
    return settings


def advance_to_next_attempt():
    """Move the only email's times back, as if its retry delay had passed. Return that delay."""
    email = OutgoingEmail.objects.get()
    delay = email.retry_at - timezone.now()
    OutgoingEmail.objects.update(created_at=email.created_at - delay, retry_at=email.retry_at - delay)
    return delay


def test_an_email_is_sent_once_after_the_server_was_down_and_then_slow(mail_settings, smtp_server):
    send_mail("Päivää", "A body.", None, ["ada@example.org"])
    run_background_jobs()
    assert "refused" in OutgoingEmail.objects.get().error_message

    smtp_server.start()
    smtp_mailer = mail_settings.MAILERS["smtp"]
    mail_settings.MAILERS = mail_settings.MAILERS | {
        "smtp": smtp_mailer | {"OPTIONS": smtp_mailer["OPTIONS"] | {"timeout": 0.2}}
    }
    advance_to_next_attempt()
    run_background_jobs()
    assert "timed out" in OutgoingEmail.objects.get().error_message

    smtp_server.is_responsive.set()
    mail_settings.MAILERS = mail_settings.MAILERS | {"smtp": smtp_mailer}
    advance_to_next_attempt()
    run_background_jobs()
    assert [(message["To"], message["Subject"]) for message in smtp_server.messages] == [("ada@example.org", "Päivää")]
    assert not OutgoingEmail.objects.exists()


def test_an_email_is_retried_with_backoff_for_a_day(mail_settings):
    send_mail("A subject", "A body.", None, ["ada@example.org"])
    delays = []
    while job_runner.run_next_job("chores") and OutgoingEmail.objects.get().status == "queued":
        delays.append(advance_to_next_attempt())
    email = OutgoingEmail.objects.get()
    assert email.status == "failed"
    assert timedelta(hours=24) <= timezone.now() - email.created_at <= timedelta(hours=25, minutes=1)
    assert delays[0] <= timedelta(seconds=5)
    assert timedelta(minutes=59) < delays[-1] <= timedelta(hours=1)
    assert len(delays) < 40


def test_a_worker_that_lost_its_lease_does_not_delete_an_email(mail_settings, smtp_server):
    smtp_server.start()
    smtp_server.is_responsive.set()
    send_mail("A subject", "A body.", None, ["ada@example.org"])
    stale_job = claim_job(OutgoingEmail.objects.get())
    OutgoingEmail.objects.update(lease_expires_at=timezone.now())
    job_runner.run_sweep()
    claim_job(stale_job)
    emails.send_email(stale_job)
    assert OutgoingEmail.objects.get().status == "sending"


def test_the_console_shows_undelivered_mail_without_its_body(mail_settings, competition, alpha, organizer, outsider):
    EmailAddress.objects.create(
        user=alpha.memberships.get().user, email="m@example.org", verified=True
    ).set_as_primary()
    submit_and_score(alpha, system="<b>run</b>")
    send_mail("Password reset", "A secret link.", None, ["ada@example.org"])
    assert "Undelivered mail" not in organizer.get(CONSOLE_URL).text

    run_background_jobs()
    page = organizer.get(CONSOLE_URL).text
    assert "&lt;b&gt;run&lt;/b&gt; was scored" in page
    assert "Retrying" in page
    assert "Connection refused" in page
    assert "Password reset" not in page
    assert outsider.get(CONSOLE_URL).status_code == 404

    OutgoingEmail.objects.update(status="failed")
    competition.organizers.update(is_superuser=True)
    page = organizer.get(CONSOLE_URL).text
    assert "Password reset" in page
    assert "Retrying" not in page
    assert "secret link" not in page


def submit_form(site, url, **fields):
    token = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', site.http.get(url).text)[1]
    return site.http.post(url, data={"csrfmiddlewaretoken": token, **fields})


@pytest.mark.faults
def test_sign_up_and_password_reset_succeed_while_the_mail_server_is_down_or_slow(site, smtp_server):
    site.environment["GOLDBOARD_URL"] = site.url
    site.environment["EMAIL_URL"] = f"smtp://127.0.0.1:{smtp_server.port}"
    site.start()
    fields = {"username": "ada", "email": "ada@example.org", "password1": PASSWORD, "password2": PASSWORD}
    assert submit_form(site, "/accounts/signup/", **fields).status_code == 302
    wait_until(lambda: "Email 1 could not be sent" in site.log.read_text())

    smtp_server.start()
    wait_until(lambda: smtp_server.connection_count)
    site.http.cookies.clear()
    assert submit_form(site, "/accounts/password/reset/", email="ada@example.org").status_code == 302
    assert smtp_server.messages == []

    smtp_server.is_responsive.set()
    wait_until(lambda: len(smtp_server.messages) == 2)
    links = [re.search(r"http://\S+/accounts/\S+", message.get_content())[0] for message in smtp_server.messages]
    assert sorted(link.split("/")[4] for link in links) == ["email", "password"]
    wait_until(lambda: site.evaluate("OutgoingEmail.objects.count()") == 0)
