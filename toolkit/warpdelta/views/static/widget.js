// The explorer's side of the page. It follows page.js in one module.

async function loadPlotly(source) {
  const url = URL.createObjectURL(new Blob([source], { type: "text/javascript" }));
  await import(url);
  URL.revokeObjectURL(url);
  return window.Plotly;
}

export default {
  render({ model, el }) {
    const waiting = new Map();
    let page;

    function fetch(key) {
      if (!waiting.has(key)) {
        waiting.set(key, Promise.withResolvers());
        model.send({ key });
      }
      return waiting.get(key).promise;
    }

    async function mount() {
      const body = await fetch("page");
      // All the explorers of a JupyterLab window share one copy.
      window.warpdeltaPlotly ??= await fetch("plotly").then(loadPlotly);
      el.innerHTML = `${body}<style>.${model.get("still_id")} { display: none; }</style>`;
      page = mountPage(el.querySelector(".wd"), window.warpdeltaPlotly, { fetch });
    }

    // JupyterLab takes plain keys as commands: typing "dd" in a list of kernels would delete the cell.
    el.addEventListener("keydown", (event) => {
      const runsCell = event.shiftKey && event.key === "Enter";
      if (!(event.ctrlKey || event.metaKey || event.altKey || runsCell)) event.stopPropagation();
    });
    model.on("msg:custom", ({ key, text, error }) => {
      if (error) waiting.get(key)?.reject(new Error(error));
      else waiting.get(key)?.resolve(text);
      waiting.delete(key);
    });
    // Not awaited: in a saved notebook no Python answers, and the still stays.
    mount().catch((error) => (el.innerHTML = failure(error)));
    return () => page?.unmount();
  },
};
