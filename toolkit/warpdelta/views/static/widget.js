// The explorer's side of the page. It follows plotly.js and page.js in one module.

const plotly = window.Plotly;

export default {
  render({ model, el }) {
    const waiting = new Map();
    const shared = () => ({ kernel: model.get("kernel"), filter: model.get("filter") });
    let page;

    function mount() {
      page?.unmount();
      el.innerHTML = model.get("body");
      page = mountPage(el.querySelector(".wd"), plotly, {
        state: { ...page?.state, candidate: 0, ...shared() },
        fetch: (key) =>
          new Promise((resolve) => {
            waiting.set(key, resolve);
            model.send({ key });
          }),
        kernelChosen(kernel) {
          model.set("kernel", kernel);
          model.save_changes();
        },
      });
    }

    mount();
    model.on("change:body", mount);
    model.on("change:kernel", () => page.show(shared()));
    model.on("change:filter", () => page.show(shared()));
    model.on("msg:custom", ({ key, html }) => waiting.get(key)?.(html));
    return () => page.unmount();
  },
};
