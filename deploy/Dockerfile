# From the repository's root: docker build --file deploy/Dockerfile --tag goldboard .
FROM python:3.15-slim-trixie

# Numba reads a cache only if it may write there, so the cache is not inside the install, which is root's.
ENV PATH=/opt/goldboard/bin:$PATH \
    GOLDBOARD_DATA=/var/lib/goldboard \
    NUMBA_CACHE_DIR=/var/cache/goldboard/numba \
    MPLCONFIGDIR=/var/cache/goldboard/matplotlib

# For organizers' scoring programs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends bubblewrap \
    && rm -r /var/lib/apt/lists/*

RUN useradd --uid 10001 --user-group --home-dir /var/lib/goldboard goldboard \
    && install -d -m 700 -o goldboard -g goldboard /var/lib/goldboard /var/cache/goldboard /var/backups/goldboard

COPY . /usr/src/goldboard
RUN python -m venv /opt/goldboard \
    && /opt/goldboard/bin/pip install --no-cache-dir '/usr/src/goldboard[postgresql,s3]' \
    && chmod -R a+rX /usr/src/goldboard /opt/goldboard

USER 10001:10001
WORKDIR /var/lib/goldboard
RUN /opt/goldboard/bin/goldboard compile

VOLUME /var/lib/goldboard
EXPOSE 8000
CMD ["goldboard", "serve", "--host", "0.0.0.0"]
