import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import competition.models.competitions
import competition.models.teams


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Competition",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField(unique=True)),
                ("title", models.CharField(max_length=200)),
                ("summary", models.TextField(blank=True)),
                ("draft", models.BooleanField(default=False, help_text="Only its organizers can see it.")),
                ("approves_teams", models.BooleanField(default=False)),
                ("terms", models.TextField(blank=True, help_text="Markdown, to accept before downloading.")),
                ("conditions", models.JSONField(default=list, help_text="Pairs of a name and its choices.")),
                ("max_contrastive", models.PositiveIntegerField(default=0)),
                ("split_key", models.CharField(help_text="Keys the hash that puts items in subsets.", max_length=64)),
                (
                    "published_items",
                    models.CharField(blank=True, help_text="A stored list of past samples' items.", max_length=64),
                ),
                (
                    "publish_gold",
                    models.BooleanField(default=False, help_text="Whether the reveal publishes all of gold."),
                ),
                (
                    "publish_submissions",
                    models.BooleanField(default=False, help_text="Whether it publishes the entries' outputs."),
                ),
                ("closed_at", models.DateTimeField(help_text="When the reveal began.", null=True)),
                ("organizers", models.ManyToManyField(related_name="organized", to=settings.AUTH_USER_MODEL)),
            ],
        ),
        migrations.CreateModel(
            name="Announcement",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("text", models.TextField(help_text="Markdown.")),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="announcements",
                        to="competition.competition",
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Correction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("reason", models.TextField()),
                ("files", models.JSONField(help_text="The keys of the folder's new files, by path.")),
                (
                    "approved",
                    models.BooleanField(default=False, help_text="It is to be applied as soon as it is ready."),
                ),
                ("applied", models.BooleanField(default=False)),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="corrections",
                        to="competition.competition",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                ("by", models.CharField(max_length=150)),
                ("what", models.TextField()),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="events", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Gold",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("version", models.PositiveIntegerField()),
                ("adopted_at", models.DateTimeField(help_text="Empty while it is only proposed.", null=True)),
                ("slow", models.BooleanField(default=False)),
                ("task", models.CharField(max_length=100)),
                ("options", models.JSONField(help_text="Those that are not files.")),
                ("option_files", models.JSONField(help_text='By option: {"key", "suffix", "secret"}.')),
                ("answers", models.CharField(max_length=64)),
                ("input", models.CharField(max_length=64)),
                ("input_is_implied", models.BooleanField()),
                (
                    "subsets",
                    models.CharField(
                        help_text="A byte for each item: its subset's first letter, or '-'.", max_length=64
                    ),
                ),
                (
                    "membership",
                    models.CharField(help_text="The same for readers, with each item's text.", max_length=64),
                ),
                ("sample_answers", models.CharField(blank=True, max_length=64)),
                ("sample_input", models.CharField(blank=True, max_length=64)),
                ("split", models.JSONField(default=dict, help_text="The subsets' shares, unless lists divide it.")),
                ("sizes", models.JSONField(help_text="The number of items in each subset.")),
                ("metrics", models.JSONField(help_text="The fields of each metric's Figure.")),
                ("ranked_by", models.JSONField()),
                ("headline", models.JSONField()),
                ("signature", models.TextField()),
                ("masked_signature", models.TextField(help_text="Without the hashes of secret files.")),
                ("salt", models.CharField(help_text="Secret until the reveal.", max_length=64)),
                ("gold_hash", models.CharField(help_text="SHA-256 of the salt, then gold's file.", max_length=64)),
                (
                    "subsets_hash",
                    models.CharField(help_text="SHA-256 of the salt, then the listing of subsets.", max_length=64),
                ),
                (
                    "correction",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="golds",
                        to="competition.correction",
                    ),
                ),
            ],
            options={
                "ordering": ["version"],
            },
        ),
        migrations.CreateModel(
            name="Letter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("scoring", "Scoring"),
                            ("scored", "Scored"),
                            ("checked", "Checked"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        choices=[("quick", "Quick"), ("slow", "Slow"), ("chores", "Chores")],
                        default="chores",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("lease_ends", models.DateTimeField(null=True)),
                ("stage", models.CharField(blank=True, help_text="How far a long job has come.", max_length=100)),
                ("subject", models.TextField()),
                ("body", models.TextField()),
                (
                    "to",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField()),
                ("title", models.CharField(max_length=100)),
                ("text", models.TextField(help_text="Markdown.")),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="pages", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Phase",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("opens", models.DateTimeField()),
                ("closes", models.DateTimeField()),
                ("max_submissions", models.PositiveIntegerField(help_text="For each team and test set.")),
                ("max_daily", models.PositiveIntegerField(help_text="The same for each day in UTC.", null=True)),
                ("blind", models.BooleanField(default=False)),
                (
                    "own_data",
                    models.BooleanField(default=False, help_text="It has test sets of its own, and takes no others."),
                ),
                (
                    "post_evaluation",
                    models.BooleanField(default=False, help_text="It follows the reveal, on boards of its own."),
                ),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="phases", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["opens"],
            },
        ),
        migrations.CreateModel(
            name="Release",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("number", models.PositiveIntegerField()),
                ("made_at", models.DateTimeField(auto_now_add=True)),
                ("reason", models.TextField(blank=True, help_text="Why the one before it would not do.")),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="releases",
                        to="competition.competition",
                    ),
                ),
            ],
            options={
                "ordering": ["number"],
            },
        ),
        migrations.AddField(
            model_name="competition",
            name="release",
            field=models.OneToOneField(
                help_text="The latest.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="competition.release",
            ),
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("totals", models.JSONField(help_text="For each subset that has items, what `store_totals` gives.")),
                ("items", models.CharField(help_text="The key of the item table.", max_length=64)),
                (
                    "intervals",
                    models.JSONField(
                        default=dict, help_text="Of the ranking metric, by subset, once it is on a board."
                    ),
                ),
                (
                    "gold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="results", to="competition.gold"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Review",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("scoring", "Scoring"),
                            ("scored", "Scored"),
                            ("checked", "Checked"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        choices=[("quick", "Quick"), ("slow", "Slow"), ("chores", "Chores")],
                        default="chores",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("lease_ends", models.DateTimeField(null=True)),
                ("stage", models.CharField(blank=True, help_text="How far a long job has come.", max_length=100)),
                (
                    "subset",
                    models.CharField(
                        choices=[("sample", "Sample"), ("public", "Public"), ("final", "Final")], max_length=10
                    ),
                ),
                ("itemized", models.BooleanField(default=True, help_text="If not, it holds nothing of any one item.")),
                ("file", models.CharField(blank=True, help_text="The key of what was made.", max_length=64)),
                (
                    "other",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="competition.result",
                    ),
                ),
                (
                    "result",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="reviews", to="competition.result"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "subset",
                    models.CharField(
                        choices=[("sample", "Sample"), ("public", "Public"), ("final", "Final")], max_length=10
                    ),
                ),
                ("rows", models.JSONField()),
                (
                    "gold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="competition.gold"
                    ),
                ),
                (
                    "release",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="snapshots", to="competition.release"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="StoredFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.CharField(max_length=255)),
                ("key", models.CharField(max_length=64)),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["path"],
            },
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("scoring", "Scoring"),
                            ("scored", "Scored"),
                            ("checked", "Checked"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        choices=[("quick", "Quick"), ("slow", "Slow"), ("chores", "Chores")],
                        default="chores",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("lease_ends", models.DateTimeField(null=True)),
                ("stage", models.CharField(blank=True, help_text="How far a long job has come.", max_length=100)),
                ("received_at", models.DateTimeField()),
                (
                    "turn",
                    models.BigIntegerField(default=0, help_text="Its round in the queue, where teams take turns."),
                ),
                ("check_only", models.BooleanField(default=False)),
                ("file", models.CharField(help_text="The key of the upload, stored as it came.", max_length=64)),
                ("filename", models.CharField(max_length=255)),
                ("member", models.TextField(blank=True, help_text="Which file of an archive.")),
                (
                    "ignored",
                    models.TextField(blank=True, help_text="The files of the archive that are named for no language."),
                ),
                ("system", models.CharField(max_length=100)),
                ("description", models.TextField(blank=True)),
                ("conditions", models.JSONField(default=dict)),
                ("problem", models.TextField(blank=True, help_text="Why it was rejected.")),
                ("warnings", models.JSONField(default=list)),
                (
                    "waived",
                    models.BooleanField(default=False, help_text="It failed, and the reveal may go ahead without it."),
                ),
                ("withdrawn", models.BooleanField(default=False)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                        help_text="What its team chose.",
                        max_length=11,
                    ),
                ),
                (
                    "entry",
                    models.CharField(
                        blank=True,
                        choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                        help_text="What it stands as at the reveal.",
                        max_length=11,
                    ),
                ),
                (
                    "live_entry",
                    models.CharField(
                        blank=True,
                        choices=[("primary", "Primary"), ("contrastive", "Contrastive")],
                        help_text="What it stands as until then.",
                        max_length=11,
                    ),
                ),
                (
                    "parent",
                    models.ForeignKey(
                        help_text="The one whose upload it reuses.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="followers",
                        to="competition.submission",
                    ),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="submissions", to="competition.phase"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="result",
            name="submission",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="results", to="competition.submission"
            ),
        ),
        migrations.CreateModel(
            name="Rescoring",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("scoring", "Scoring"),
                            ("scored", "Scored"),
                            ("checked", "Checked"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        choices=[("quick", "Quick"), ("slow", "Slow"), ("chores", "Chores")],
                        default="chores",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("lease_ends", models.DateTimeField(null=True)),
                ("stage", models.CharField(blank=True, help_text="How far a long job has come.", max_length=100)),
                ("problem", models.TextField(blank=True)),
                (
                    "gold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="competition.gold"
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="competition.submission"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                ("folded_name", models.TextField(help_text="Equal for names that differ only in case or width.")),
                (
                    "invitation",
                    models.CharField(default=competition.models.teams.new_invitation, max_length=32, unique=True),
                ),
                ("approved", models.BooleanField(default=True)),
                ("baseline", models.BooleanField(default=False)),
                ("disqualified", models.TextField(blank=True, help_text="The reason, which boards show.")),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="teams", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["folded_name"],
            },
        ),
        migrations.AddField(
            model_name="submission",
            name="team",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="submissions",
                to="competition.team",
            ),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="competition.competition"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="memberships", to="competition.team"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Extension",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("closes", models.DateTimeField(null=True)),
                (
                    "uploads",
                    models.PositiveIntegerField(default=0, help_text="Added to the total quota and to the daily one."),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="extensions", to="competition.phase"
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="extensions", to="competition.team"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="TestSet",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("language", models.SlugField()),
                ("name", models.CharField(max_length=100)),
                ("position", models.PositiveIntegerField()),
                (
                    "extras",
                    models.JSONField(default=list, help_text="Further downloads: pairs of a file's name and its key."),
                ),
                (
                    "stamp",
                    models.BigIntegerField(
                        default=competition.models.competitions.new_stamp,
                        help_text="Changes whenever its boards may have.",
                    ),
                ),
                (
                    "current",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="competition.gold"
                    ),
                ),
                (
                    "follows",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="followers",
                        to="competition.testset",
                    ),
                ),
                (
                    "phase",
                    models.ForeignKey(
                        help_text="Whose own data it is.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="competition.phase",
                    ),
                ),
            ],
            options={
                "ordering": ["track__position", "position"],
            },
        ),
        migrations.AddField(
            model_name="submission",
            name="test_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT, related_name="submissions", to="competition.testset"
            ),
        ),
        migrations.CreateModel(
            name="Statistics",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(help_text="Of the board that they describe.", max_length=64, unique=True)),
                (
                    "places",
                    models.JSONField(help_text="For each ranked submission: its id, best rank, worst rank and group."),
                ),
                ("plot", models.TextField(blank=True, help_text="SVG.")),
                (
                    "test_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="statistics", to="competition.testset"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="gold",
            name="test_set",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="versions", to="competition.testset"
            ),
        ),
        migrations.CreateModel(
            name="Analysis",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("scoring", "Scoring"),
                            ("scored", "Scored"),
                            ("checked", "Checked"),
                            ("rejected", "Rejected"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "lane",
                    models.CharField(
                        choices=[("quick", "Quick"), ("slow", "Slow"), ("chores", "Chores")],
                        default="chores",
                        max_length=10,
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("claim", models.UUIDField(null=True)),
                ("lease_ends", models.DateTimeField(null=True)),
                ("stage", models.CharField(blank=True, help_text="How far a long job has come.", max_length=100)),
                (
                    "test_set",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="analyses", to="competition.testset"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Token",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("hint", models.CharField(help_text="Its first characters, to tell it from the others.", max_length=8)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "holder",
                    models.ForeignKey(
                        help_text="The member with whom it goes.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "team",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tokens", to="competition.team"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Track",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("slug", models.SlugField()),
                ("title", models.CharField(max_length=200)),
                ("position", models.PositiveIntegerField()),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="tracks", to="competition.competition"
                    ),
                ),
            ],
            options={
                "ordering": ["position"],
            },
        ),
        migrations.AddField(
            model_name="testset",
            name="track",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="test_sets", to="competition.track"
            ),
        ),
        migrations.CreateModel(
            name="Acceptance",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                (
                    "competition",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="acceptances",
                        to="competition.competition",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("competition", "user"), name="one_acceptance_per_person")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="correction",
            constraint=models.UniqueConstraint(
                condition=models.Q(("applied", False)), fields=("competition",), name="one_pending"
            ),
        ),
        migrations.AddConstraint(
            model_name="phase",
            constraint=models.UniqueConstraint(fields=("competition", "name"), name="one_phase_per_name"),
        ),
        migrations.AddConstraint(
            model_name="release",
            constraint=models.UniqueConstraint(fields=("competition", "number"), name="one_release_per_number"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                fields=("result", "other", "subset", "itemized"), name="one_review_per_pair"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                condition=models.Q(("other", None)), fields=("result", "subset"), name="one_review"
            ),
        ),
        migrations.AddConstraint(
            model_name="snapshot",
            constraint=models.UniqueConstraint(fields=("release", "gold", "subset"), name="one_snapshot_per_board"),
        ),
        migrations.AddConstraint(
            model_name="storedfile",
            constraint=models.UniqueConstraint(fields=("competition", "path"), name="one_file_per_path"),
        ),
        migrations.AddConstraint(
            model_name="result",
            constraint=models.UniqueConstraint(fields=("submission", "gold"), name="one_result_per_gold"),
        ),
        migrations.AddConstraint(
            model_name="rescoring",
            constraint=models.UniqueConstraint(fields=("submission", "gold"), name="one_rescoring_per_gold"),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(fields=("competition", "name"), name="one_team_per_name"),
        ),
        migrations.AddConstraint(
            model_name="membership",
            constraint=models.UniqueConstraint(fields=("competition", "user"), name="one_team_per_person"),
        ),
        migrations.AddConstraint(
            model_name="extension",
            constraint=models.UniqueConstraint(fields=("team", "phase"), name="one_extension_per_phase"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["team", "test_set"], name="competition_team_id_f35d5b_idx"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["team", "received_at"], name="competition_team_id_3b2bb1_idx"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["status", "lane", "turn", "id"], name="competition_status_583331_idx"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["test_set", "entry"], name="competition_test_se_8ce62b_idx"),
        ),
        migrations.AddIndex(
            model_name="submission",
            index=models.Index(fields=["test_set", "live_entry"], name="competition_test_se_f8f2f6_idx"),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("role", "primary")), fields=("team", "test_set"), name="one_primary"
            ),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(fields=("parent", "test_set"), name="one_follower_per_test_set"),
        ),
        migrations.AddConstraint(
            model_name="gold",
            constraint=models.UniqueConstraint(fields=("test_set", "version"), name="one_gold_per_version"),
        ),
        migrations.AddConstraint(
            model_name="track",
            constraint=models.UniqueConstraint(fields=("competition", "slug"), name="one_track_per_slug"),
        ),
        migrations.AddConstraint(
            model_name="testset",
            constraint=models.UniqueConstraint(fields=("track", "language", "phase"), name="one_test_set_per_phase"),
        ),
        migrations.AddConstraint(
            model_name="testset",
            constraint=models.UniqueConstraint(
                condition=models.Q(("phase", None)), fields=("track", "language"), name="one_test_set_per_language"
            ),
        ),
    ]
