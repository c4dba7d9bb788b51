// Progressive enhancements of the set-up forms and the text editor. `localTimeFormat` comes from site.js.

const loginUrl = document.currentScript.dataset.loginUrl;

function createElement(tagName, properties) {
  return Object.assign(document.createElement(tagName), properties);
}

async function parsePage(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

// Return a CSRF token of the present session, or null if the user is signed out. Signing in again changes the token.
async function fetchCsrfToken() {
  const response = await fetch(location.href, { redirect: "manual", cache: "no-store" });
  if (response.type === "opaqueredirect") return null;
  if (!response.ok) throw new Error(`The page's status is ${response.status}.`);
  const page = await parsePage(response);
  return page.querySelector("[name=csrfmiddlewaretoken]").value;
}

// Send the form without leaving the page. If it is rejected, show its errors with the same files still chosen.
async function submitWithFiles(form, button, fileInputs) {
  const body = new FormData(form, button);
  const response = await fetch(location.href, { method: "POST", body, headers: { "HX-Request": "true" } });
  if (response.headers.has("HX-Redirect")) {
    location.assign(response.headers.get("HX-Redirect"));
    return;
  }
  const page = await parsePage(response);
  const newForm = page.querySelector(`form.setup:has(button[value="${button.value}"])`);
  if (!newForm) throw new Error(`The response's status is ${response.status}.`);
  form.replaceWith(newForm);
  enhanceForm(newForm);
  for (const input of fileInputs) {
    const newInput = newForm.elements[input.name];
    if (!newInput) continue;
    newInput.files = input.files;
    newInput.dispatchEvent(new Event("change"));
  }
}

// Send the form only when the session is valid. Otherwise the page stays, with its text and its chosen files.
function guardSubmission(form) {
  const notice = createElement("p", { className: "notice error", role: "alert" });
  const button = form.querySelector("button");
  const releaseButton = () => (button.ariaBusy = null);
  let isSessionChecked = false;

  const showNotice = (...parts) => {
    releaseButton();
    notice.replaceChildren(...parts);
    button.before(notice);
  };

  const submitInSession = async () => {
    const token = await fetchCsrfToken();
    if (token === null) {
      const link = createElement("a", { href: loginUrl, target: "_blank", textContent: "Sign in again in a new tab" });
      showNotice("Your session has expired. Your input is still here. ", link, ", then press the button again.");
      return;
    }
    form.elements.csrfmiddlewaretoken.value = token;
    const fileInputs = [...form.querySelectorAll("[type=file]")].filter((input) => input.files.length > 0);
    if (fileInputs.length > 0 && "retainFiles" in form.dataset) {
      await submitWithFiles(form, button, fileInputs);
      return;
    }
    isSessionChecked = true;
    form.requestSubmit(button);
    isSessionChecked = false;
  };

  form.addEventListener("submit", (event) => {
    if (isSessionChecked) return;
    event.preventDefault();
    if (button.ariaBusy) return;
    button.ariaBusy = "true";
    notice.remove();
    submitInSession().catch(() => {
      showNotice(
        "The site did not confirm this. Your input is still here. Try again shortly. If you chose files, ",
        "they may be too large, or have changed on your disk since: then choose them again.",
      );
    });
  });

  // The button stays busy until the next page loads, unless the user stops that, or returns with the Back button.
  addEventListener("pageshow", releaseButton);
  form.addEventListener("input", releaseButton);
}

// Say before the upload if the files of the form's drop zones exceed a limit together.
function validateFileLimits(changedInput) {
  const inputs = [...changedInput.form.querySelectorAll(".drop-zone input")];
  const files = inputs.flatMap((input) => [...input.files]);
  const { maxBytes, maxFiles } = changedInput.dataset;
  let message = "";
  if (files.length > maxFiles) message = `Send at most ${maxFiles} files at once, or pack them in a zip archive.`;
  if (files.reduce((total, file) => total + file.size, 0) > maxBytes) {
    message = `Send at most ${maxBytes / 2 ** 20} MB at once. Files may be compressed.`;
  }
  for (const input of inputs) input.setCustomValidity(input === changedInput ? message : "");
}

// Let files be dropped anywhere in the zone, and list them.
function enhanceDropZone(zone) {
  const input = zone.querySelector("input");
  const listing = createElement("output");
  input.parentElement.after(listing);

  input.addEventListener("change", () => {
    const names = [...input.files].map((file) => file.name);
    listing.textContent = names.length > 1 ? names.join(", ") : "";
    zone.classList.toggle("filled", names.length > 0);
    validateFileLimits(input);
  });
  zone.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("dragging");
  });
  zone.addEventListener("dragleave", () => zone.classList.remove("dragging"));
  zone.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("dragging");
    input.files = event.dataTransfer.files;
    input.dispatchEvent(new Event("change"));
  });
}

// Show a time with a fixed offset, such as Anywhere on Earth, in the reader's zone too.
function enhanceZonedTime(group) {
  const [date, time, zone] = group.querySelectorAll("input, select");
  const localTime = createElement("div", { className: "help" });
  const showLocalTime = () => {
    const instant = new Date(`${date.value}T${time.value}${zone.value}`);
    localTime.textContent = isNaN(instant) ? "" : `In your time zone: ${localTimeFormat.format(instant)}`;
  };
  group.after(localTime);
  group.addEventListener("input", showLocalTime);
  showLocalTime();
}

function enhanceForm(form) {
  guardSubmission(form);
  form.querySelectorAll(".drop-zone").forEach(enhanceDropZone);
  form.querySelectorAll(".zoned-time .inputs").forEach(enhanceZonedTime);
  form.querySelector("[role=alert]")?.scrollIntoView({ block: "nearest" });
  form.querySelector("[aria-invalid=true]")?.focus();
}

document.querySelectorAll("form[data-check-session]").forEach(enhanceForm);
