"""A user's own account page, and the list of accounts for the site's owner."""

from allauth.account.adapter import DefaultAccountAdapter
from django.contrib import messages
from django.contrib.auth import logout
from django.contrib.auth.decorators import login_required
from django.contrib.auth.models import User
from django.db.models import Count
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache

from competition import text
from competition.exceptions import NotAllowed
from competition.models import AuditEvent
from competition.services import accounts
from competition.views.base import AuthenticatedRequest, paginate, parse_id, report_errors_as_messages

USERS_PER_PAGE = 50
MAX_SITE_EVENTS = 100


class AccountAdapter(DefaultAccountAdapter):
    def is_safe_url(self, url: str) -> bool:
        try:
            return super().is_safe_url(url)
        except ValueError:
            # allauth does not catch the error that urlparse raises for a URL such as "//[".
            return False


@login_required
def manage_account(request: AuthenticatedRequest) -> HttpResponse:
    """Show the user's teams, and on POST delete the account or disconnect it from the OpenID Connect provider."""
    if request.method == "POST":
        with report_errors_as_messages(request):
            match request.POST.get("action"):
                case "delete":
                    return _delete_account(request)
                case "disconnect":
                    accounts.disconnect_provider(request.user)
                    messages.success(request, "Disconnected. Sign in with your password from now on.")
                case _:
                    raise Http404
        return redirect("account")
    context = {
        "memberships": request.user.memberships.select_related("team", "competition"),
        "oidc_subjects": accounts.get_provider_subjects(request.user),
    }
    return render(request, "account.html", context)


def _delete_account(request: AuthenticatedRequest) -> HttpResponse:
    """Delete the account if its password was typed, or its name where it has no password."""
    user = request.user
    if not user.has_usable_password():
        if request.POST.get("username", "").strip() != user.username:
            raise NotAllowed("That is not your username, so the account was not deleted.")
    elif not user.check_password(request.POST.get("password", "")):
        raise NotAllowed("That is not your password, so the account was not deleted.")
    accounts.delete_account(user)
    logout(request)
    messages.success(request, "Your account is deleted.")
    return redirect("home")


@login_required
@never_cache
def manage_users(request: AuthenticatedRequest) -> HttpResponse:
    """List all accounts, and on POST change one account's permission or issue its password reset link."""
    if not request.user.is_superuser:
        raise Http404
    if request.method == "POST":
        account = get_object_or_404(User, pk=parse_id(request.POST.get("account")))
        with report_errors_as_messages(request):
            match request.POST.get("action"):
                case "allow":
                    accounts.set_create_permission(account, True)
                case "forbid":
                    accounts.set_create_permission(account, False)
                case "reset":
                    show_reset_link(request, account)
                case _:
                    raise Http404
        return redirect(request.get_full_path())
    users = User.objects.filter(username__icontains=text.normalize_text(request.GET.get("q", "")))
    users = users.annotate(may_create=Count("user_permissions")).order_by("username")
    site_events = AuditEvent.objects.filter(competition=None)[:MAX_SITE_EVENTS]
    context = {"page_obj": paginate(request, users, USERS_PER_PAGE), "site_events": site_events}
    return render(request, "user_list.html", context)


def show_reset_link(request: AuthenticatedRequest, account: User) -> None:
    """Create a password reset link for `account`, and show it in a message on the next page."""
    link = request.build_absolute_uri(accounts.create_password_reset_link(account, request.user))
    messages.success(request, f"Give {account} this link, which sets a new password once, within three days: {link}")
