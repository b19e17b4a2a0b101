// Comforts only: every form and link works without them.
"use strict";

// An address that is shared should hold only the options in use.
for (const form of document.forms) {
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

for (const lever of document.querySelectorAll(".lever")) {
  const [number, slider] = lever.querySelectorAll("input");
  const follow = () => (slider.value = number.value || 0);
  slider.hidden = false;
  slider.addEventListener("input", () => (number.value = slider.value));
  number.addEventListener("input", follow);
  follow();
}

const filters = document.querySelector(".filtering");
if (filters && matchMedia("(max-width: 900px)").matches) filters.open = false;

const downloads = document.querySelector(".downloads");
if (downloads) {
  addEventListener("click", ({ target }) => (downloads.open &&= downloads.contains(target)));
  downloads.addEventListener("keydown", ({ key }) => {
    if (key !== "Escape") return;
    downloads.open = false;
    downloads.querySelector("summary").focus();
  });
}
