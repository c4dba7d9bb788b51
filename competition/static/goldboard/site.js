// Progressive enhancements: every page works without them.

// Say that a file is too large before it is sent.
document.addEventListener("change", ({ target: input }) => {
  if (!input.matches("input[data-limit]")) return;
  const limit = Number(input.dataset.limit);
  const tooLarge = input.files[0]?.size > limit;
  input.setCustomValidity(tooLarge ? `This file is larger than the limit of ${limit / 2 ** 20} MB.` : "");
});

// Give each long list a search field, which hides the items that do not contain its text.
for (const list of document.querySelectorAll("[data-filter-label]")) {
  const label = list.dataset.filterLabel;
  const input = Object.assign(document.createElement("input"), {
    type: "search", className: "list-filter", placeholder: label, ariaLabel: label,
  });
  input.addEventListener("input", () => {
    const query = input.value.trim().toLowerCase();
    for (const item of list.children) {
      item.hidden = !(item.querySelector("summary") ?? item).textContent.toLowerCase().includes(query);
    }
  });
  list.before(input);
}

// Once the session has ended, polling gets the sign-in page. Swapping that in would erase what is being typed.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  const requestedPath = new URL(detail.pathInfo.finalRequestPath, location.href).pathname;
  if (new URL(detail.xhr.responseURL).pathname !== requestedPath) detail.shouldSwap = false;
});

// Show times in the reader's zone.
const localTimeFormat = new Intl.DateTimeFormat("en-GB", {
  day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZoneName: "short",
});
const localizeTimes = () => {
  for (const time of document.querySelectorAll("time[datetime]")) time.textContent = localTimeFormat.format(new Date(time.dateTime));
};
document.addEventListener("htmx:afterSwap", localizeTimes);
localizeTimes();
