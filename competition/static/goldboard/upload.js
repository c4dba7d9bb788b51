// Progressive enhancements of the upload form, which also works without them.
// A rejected upload replaces the form, so elements are looked up on use, and listeners are on the document.

const CONNECTION_ERROR = "The connection failed. Press Upload again: a file that has already arrived is not counted twice.";

function getForm() {
  return document.querySelector("#upload-form");
}

// Offer only the languages of the chosen track.
function filterLanguages() {
  const { track: trackSelect, language: languageSelect } = getForm().elements;
  const rows = [...document.querySelectorAll("[data-track]")].filter((row) => row.dataset.track === trackSelect.value);
  const trackLanguages = rows.map((row) => row.dataset.language).concat(rows.length > 1 ? [""] : []);
  for (const option of languageSelect.options) option.hidden = option.disabled = !trackLanguages.includes(option.value);
  if (!trackLanguages.includes(languageSelect.value)) languageSelect.value = trackLanguages[0];
}

// Show `message` in place of any earlier errors. An empty one only removes them.
function showError(message) {
  for (const staleError of getForm().querySelectorAll(".error")) staleError.remove();
  if (!message) return;
  const notice = Object.assign(document.createElement("p"), { className: "notice error", role: "alert", textContent: message });
  getForm().prepend(notice);
  notice.scrollIntoView({ block: "nearest" });
}

function setUploading(isUploading) {
  getForm().querySelector("button").disabled = isUploading;
  document.querySelector("#upload-progress").hidden = !isUploading;
}

function setFiles(files) {
  const input = getForm().elements.file;
  input.files = files;
  input.dispatchEvent(new Event("change", { bubbles: true }));
}

function formatSize(byteCount) {
  return byteCount < 2 ** 20 ? `${Math.ceil(byteCount / 2 ** 10)} KB` : `${(byteCount / 2 ** 20).toFixed(1)} MB`;
}

function showProgress({ loaded, total }) {
  const [bar, caption] = document.querySelector("#upload-progress").children;
  bar.value = loaded / total;
  caption.textContent = loaded < total ? `Sent ${formatSize(loaded)} of ${formatSize(total)}.` : "Storing the file.";
}

// Show the form and quota in `html`, with its errors, and keep the chosen file.
function replaceForm(html) {
  const { files } = getForm().elements.file;
  htmx.swap("#upload", html, { swapStyle: "outerHTML" }, { select: "#upload" });
  filterLanguages();
  setFiles(files);
  getForm().querySelector(".error")?.scrollIntoView({ block: "nearest" });
}

// The response is the target of a redirect, the form with its errors, an error page, or a plain-text error.
function handleResponse(request) {
  if (new URL(request.responseURL).pathname !== location.pathname) {
    location.assign(request.responseURL);
    return;
  }
  setUploading(false);
  if (request.getResponseHeader("Content-Type")?.startsWith("text/plain")) {
    showError(request.responseText);
    return;
  }
  const page = new DOMParser().parseFromString(request.responseText, "text/html");
  if (page.querySelector("#upload")) {
    replaceForm(request.responseText);
  } else {
    showError(page.querySelector("main p")?.textContent ?? `The upload failed with HTTP status ${request.status}.`);
  }
}

// Send the form with XMLHttpRequest, because `fetch` reports no upload progress.
function sendForm(event) {
  const form = getForm();
  if (event.target !== form) return;
  event.preventDefault();
  const request = new XMLHttpRequest();
  request.upload.addEventListener("progress", showProgress);
  request.addEventListener("load", () => handleResponse(request));
  request.addEventListener("abort", () => setUploading(false));
  request.addEventListener("error", () => {
    setUploading(false);
    showError(CONNECTION_ERROR);
  });
  request.open("POST", form.action);
  request.send(new FormData(form));
  showError("");
  showProgress({ loaded: 0, total: form.elements.file.files[0].size || 1 });
  setUploading(true);
  document.querySelector("#upload-progress").scrollIntoView({ block: "nearest" });
}

// The whole page is the drop target, because a browser would open a file that misses the field.
function handleFileDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  getForm().elements.file.classList.toggle("drop-target", event.type === "dragover");
  if (event.type !== "drop") return;
  const { files, items } = event.dataTransfer;
  if (files.length !== 1 || items[0].webkitGetAsEntry()?.isDirectory) {
    showError("Drop one file. Pack a directory or several files into a zip or tar archive first.");
    return;
  }
  showError("");
  setFiles(files);
}

filterLanguages();
document.addEventListener("change", (event) => event.target.name === "track" && filterLanguages());
document.addEventListener("submit", sendForm);
for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, handleFileDrag);
// The Back button can restore the page as it was during the upload.
window.addEventListener("pageshow", (event) => event.persisted && setUploading(false));
