from typing import Any

from allauth.account.forms import BaseSignupForm
from allauth.socialaccount.adapter import get_adapter
from allauth.socialaccount.models import SocialAccount, SocialLogin
from django import forms
from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest


class ProviderSignupForm(BaseSignupForm):
    """The site's sign-up form without a password. allauth's own raises an error if the site asks for no address."""

    def __init__(self, *args: Any, sociallogin: SocialLogin, **kwargs: Any) -> None:
        self.sociallogin = sociallogin
        kwargs["initial"] = get_adapter().get_signup_form_initial_data(sociallogin)
        super().__init__(*args, label_suffix="", **kwargs)

    def validate_unique_email(self, value: str) -> str:
        try:
            return super().validate_unique_email(value)
        except forms.ValidationError:
            raise get_adapter().validation_error("email_taken", self.sociallogin.provider.name) from None

    def clean(self) -> dict[str, Any]:
        identity = self.sociallogin.account
        if SocialAccount.objects.filter(provider=identity.provider, uid=identity.uid).exists():
            raise forms.ValidationError("You have signed up in another browser meanwhile. Sign in again.")
        return super().clean()

    @transaction.atomic
    def save(self, request: HttpRequest) -> User:
        return get_adapter().save_user(request, self.sociallogin, form=self)
