"""User accounts, and the permissions that the site's owner grants."""

from allauth.account.forms import default_token_generator
from allauth.account.utils import user_pk_to_url_str
from allauth.socialaccount.models import SocialAccount
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.urls import reverse

from competition import text, visibility
from competition.exceptions import NotAllowed
from competition.models import AuditEvent, Competition
from competition.services import teams
from competition.visibility.permissions import CREATE_PERMISSION
from scoring import Refused
from scoring.errors import quote_text


def find_account(username: str) -> User | None:
    return User.objects.filter(username__iexact=text.normalize_text(username)).first()


def get_account(username: str) -> User:
    user = find_account(username)
    if user is None:
        raise Refused(f"There is no account {quote_text(username)}. They need to sign up first.")
    return user


def create_account(username: str, password: str) -> User:
    try:
        User.username_validator(username)
    except ValidationError as error:
        raise Refused(error.messages[0]) from None
    return User.objects.create_user(username, password=password)


def make_owner(user: User) -> None:
    User.objects.filter(pk=user.pk).update(is_superuser=True)


def set_create_permission(user: User, allowed: bool) -> None:
    permission = Permission.objects.get(codename=CREATE_PERMISSION)
    if allowed:
        user.user_permissions.add(permission)
    else:
        user.user_permissions.remove(permission)


def create_password_reset_link(user: User, actor: User) -> str:
    """Return the path of a page that sets a new password for `user`. It works once, within three days."""
    if not visibility.may_reset_password(actor, user):
        message = f"{user} has a part in other competitions or organizes one."
        raise NotAllowed(f"{message} Ask the site's owner for the link.")
    for competition in Competition.objects.filter(teams__memberships__user=user):
        competition.record_event(actor, f"Issued a password reset link for {user}.")
    url_kwargs = {"uidb36": user_pk_to_url_str(user), "key": default_token_generator.make_token(user)}
    return reverse("account_reset_password_from_key", kwargs=url_kwargs)


def get_provider_subjects(user: User) -> list[str]:
    """Return the identifiers, such as an ORCID iD, with which `user` can sign in through the site's provider."""
    if not settings.OIDC_ISSUER:
        return []
    return list(SocialAccount.objects.filter(user=user, provider=settings.OIDC_ISSUER).values_list("uid", flat=True))


def disconnect_provider(user: User) -> None:
    if not user.has_usable_password():
        raise NotAllowed("Set a password first, or you could not sign in again.")
    SocialAccount.objects.filter(user=user).delete()


@transaction.atomic
def delete_account(user: User) -> None:
    """Delete the account. Submissions belong to teams, so they and all published results stay."""
    if user.is_superuser and not User.objects.filter(is_superuser=True).exclude(pk=user.pk).exists():
        raise NotAllowed("You are the site's only owner, so your account cannot be deleted.")
    AuditEvent.objects.filter(actor=user.username).update(actor="a deleted account")
    for membership in user.memberships.all():
        teams.remove_membership(membership.team, user)
    user.delete()
