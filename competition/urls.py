from allauth.account import views as account
from django.urls import URLPattern, URLResolver, include, path, re_path

from competition.api import api
from competition.views import (
    accounts,
    categories,
    competitions,
    data,
    home,
    leaderboards,
    monitoring,
    oidc,
    submissions,
    teams,
    uploads,
)
from competition.views.organizer import announcements, archive, console, corrections, files, setup
from competition.views.organizer import teams as organizer_teams

organizer_patterns = [
    path("", console.show_console, name="console"),
    path("preview/", console.preview_final_results, name="final_preview"),
    path("news/", announcements.manage_announcements, name="announcements"),
    path("log/", console.show_audit_log, name="audit_log"),
    path("teams/", organizer_teams.manage_teams, name="teams"),
    path("teams/export/", organizer_teams.export_teams, name="team_export"),
    path("teams/<int:id>/", organizer_teams.manage_team, name="team_detail"),
    path("setup/tracks/", setup.list_tracks, name="setup_tracks"),
    path("setup/new-track/", setup.add_track, name="setup_new_track"),
    path("setup/tracks/<slug:track>/", setup.edit_track, name="setup_track"),
    path("setup/tracks/<slug:track>/data/", setup.manage_track_data, name="setup_track_data"),
    path("setup/tracks/<slug:track>/data/<str:language>/", setup.edit_language, name="setup_language"),
    path("setup/<slug:section>/", setup.edit_section, name="setup_section"),
    path("files/", files.manage_files, name="files"),
    path("files/edit/", files.edit_file, name="file_edit"),
    path("files/export/", files.export_competition, name="export"),
    path("correction/", corrections.manage_correction, name="correction"),
    path("archive/", archive.download_archive, name="archive"),
]

competition_patterns: list[URLPattern | URLResolver] = [
    path("", competitions.show_overview, name="overview"),
    path("pages/<slug:name>/", competitions.show_page, name="page"),
    path("terms/", competitions.show_terms, name="terms"),
    path("boards/<slug:track>/", leaderboards.show_leaderboard, name="leaderboard_matrix"),
    path("boards/<slug:track>/<str:language>/", leaderboards.show_leaderboard, name="leaderboard"),
    path("boards/<slug:track>/<str:language>/categories/", categories.show_category_table, name="categories"),
    path("data/", data.list_downloads, name="data"),
    path("data/<slug:track>/<str:language>/<slug:name>", data.download_file, name="download"),
    path("team/", teams.manage_team, name="team"),
    path("submit/", uploads.upload_file, name="submit"),
    path("organize/", include(organizer_patterns)),
]

# Only the views of allauth that the site uses.
account_patterns: list[URLPattern] = [
    path("", accounts.manage_account, name="account"),
    path("all/", accounts.manage_users, name="user_list"),
    path("signup/", account.signup, name="account_signup"),
    path("login/", account.login, name="account_login"),
    path("logout/", account.logout, name="account_logout"),
    path("inactive/", account.account_inactive, name="account_inactive"),
    path("oidc/login/", oidc.start_sign_in, name="oidc_login"),
    path("oidc/callback/", oidc.finish_sign_in, name="oidc_callback"),
    path("oidc/signup/", oidc.sign_up, name="socialaccount_signup"),
    path("email/", account.email, name="account_email"),
    re_path(r"^email/confirm/(?P<key>[-:\w]+)/$", account.confirm_email, name="account_confirm_email"),
    path("password/", account.password_change, name="account_change_password"),
    path("password/set/", account.password_set, name="account_set_password"),
    path("password/reset/", account.password_reset, name="account_reset_password"),
    path("password/reset/sent/", account.password_reset_done, name="account_reset_password_done"),
    path("password/reset/done/", account.password_reset_from_key_done, name="account_reset_password_from_key_done"),
    re_path(
        r"^password/reset/key/(?P<uidb36>[0-9A-Za-z]+)-(?P<key>.+)/$",
        account.password_reset_from_key,
        name="account_reset_password_from_key",
    ),
]

handler404 = "competition.api.errors.handle_not_found"

urlpatterns = [
    path("", home.list_competitions, name="home"),
    path("healthz", home.check_health, name="healthz"),
    path("readyz", monitoring.check_readiness, name="ready"),
    path("metrics", monitoring.export_metrics, name="metrics"),
    path("api/v1/", api.urls),
    path("competitions/<slug:slug>/", include(competition_patterns)),
    path("new/", files.create_competition, name="create"),
    path("new/example.zip", files.download_example, name="example"),
    path("invitations/<slug:key>/", teams.accept_invitation, name="invitation"),
    path("uploads/<int:submission_id>/", uploads.show_upload, name="upload"),
    path("uploads/<int:submission_id>/role/", uploads.update_upload_role, name="upload_role"),
    path("uploads/<int:submission_id>/submit/", uploads.submit_checked_upload, name="upload_submit"),
    path("submissions/<int:submission_id>/", submissions.show_submission, name="submission"),
    path("submissions/<int:submission_id>/change/", submissions.update_submission, name="submission_update"),
    path("submissions/<int:submission_id>/compare/", submissions.compare_submissions, name="submission_compare"),
    path("submissions/<int:submission_id>/file", submissions.download_upload, name="submission_file"),
    path("accounts/", include(account_patterns)),
]
