from django.db import connection
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from competition import visibility
from competition.views.base import UserRequest


@require_safe
def list_competitions(request: UserRequest) -> HttpResponse:
    competitions = visibility.get_visible_competitions(request.user).order_by("-id").prefetch_related("tracks")
    return render(
        request,
        "home.html",
        {"competitions": competitions, "may_create": visibility.may_create_competition(request.user)},
    )


@require_safe
def check_health(request: HttpRequest) -> HttpResponse:
    with connection.cursor() as cursor:
        cursor.execute("SELECT 1")
    return JsonResponse({"status": "ok"})
