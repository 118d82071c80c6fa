// Class, confidence and modality, and the colour of each class.

// An actor is red in every report, whatever the ontology calls it.
const KIND_COLOURS = {
  "intrusion-set": "#d6453d", "threat-actor": "#9c2a2a", campaign: "#e8842c", malware: "#8a4fc7",
  tool: "#c65fa6", "attack-pattern": "#c9a11a", vulnerability: "#8f6239", identity: "#2f78cf",
  location: "#3c9a55", infrastructure: "#169a9a", software: "#6c7fe0", "course-of-action": "#86ad2e",
};
const OTHER_COLOURS = ["#4fb3d9", "#51657d", "#e58f96", "#6fbf9b", "#27508f", "#b79ae0", "#737a2c", "#d9ad7c", "#1f6b57"];
const UNTYPED_COLOUR = "#a3acb7";

function colourClasses(classes) {
  const unused = new Map(Object.entries(KIND_COLOURS));
  let others = 0;
  for (const members of classes.values()) {
    const { kind, typed } = members[0];
    const colour = typed ? unused.get(kind) ?? OTHER_COLOURS[others++ % OTHER_COLOURS.length] : UNTYPED_COLOUR;
    if (typed) unused.delete(kind);
    for (const entity of members) entity.colour = colour;
  }
}

class Filters {
  constructor(changed) {
    Object.assign(this, { changed, hidden: new Set() });
    for (const id of ["modality", "confidence", "loose"]) byId(id).oninput = changed;
  }

  reset() {
    this.hidden.clear();
    byId("modality").value = "";
    byId("confidence").value = 0;
  }

  /** An item with no confidence figure passes any floor. */
  apply(view) {
    const [modality, floor] = [byId("modality").value, Number(byId("confidence").value)];
    const shown = (id) => !id || !this.hidden.has(view.entity.get(id).class);
    const facts = view.facts.filter((fact) => (!modality || fact.modality === modality)
      && (fact.confidence ?? 1) >= floor && shown(fact.subject) && shown(fact.object));
    const linked = new Set(facts.flatMap((fact) => [fact.subject, fact.object]));
    const entities = view.entities.filter(({ id }) => linked.has(id) || (byId("loose").checked && shown(id)));
    byId("floor").value = figure(floor);
    return { entities, facts };
  }

  showClasses(classes) {
    const chips = [...classes].sort((a, b) => b[1].length - a[1].length).map(([name, members]) => {
      const chip = button([dot(members[0].colour), name, " ", muted(members.length)], () => {
        if (!this.hidden.delete(name)) this.hidden.add(name);
        chip.ariaPressed = !this.hidden.has(name);
        this.changed();
      }, "chip");
      return Object.assign(chip, { ariaPressed: !this.hidden.has(name) });
    });
    fill(byId("classes"), chips);
  }
}
