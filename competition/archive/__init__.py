"""The results archive: writing it from a site, and verifying it without one."""
