// A saved page: its reports are in the file.

const reportView = new ReportView();

if (pageData.length > 1) {
  const options = pageData.map((view) => el("option", {}, shorten(view.title, 70)));
  const onchange = ({ target }) => reportView.show(pageData[target.selectedIndex]);
  const levels = ["red", "amber+strict", "amber", "green", "clear"];
  const strictest = levels.find((level) => pageData.some((view) => view.tlp === level));
  fill(byId("actions"), el("select", { ariaLabel: "Report", onchange }, options), strictest && [muted("Whole file"), tlpBadge(strictest)]);
}
if (pageData.length) {
  reportView.show(pageData[0]);
  onKeys((key) => reportView.keys[key]);
} else {
  showHeading("No reports", []);
}
