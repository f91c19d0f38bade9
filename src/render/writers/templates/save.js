// Each figure holds its file's title, legend and caption in a template; saving adds the drawing.
for (const button of document.querySelectorAll("figure button")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    const figure = button.closest("figure");
    const sheet = figure.querySelector("template").content.firstElementChild.cloneNode(true);
    sheet.querySelector("style").textContent = document.getElementById("plot-style").textContent;
    sheet.querySelector(".drawing").append(...figure.querySelector(".plot").cloneNode(true).children);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([new XMLSerializer().serializeToString(sheet)], { type: "image/svg+xml" }));
    link.download = button.value;
    link.click();
  });
}
