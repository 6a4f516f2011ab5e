import "./box.css";
import { ChevronLeft, PackageX } from "lucide-react";
import { useState } from "react";
import { Link, useParams } from "wouter";
import { t as boxWords } from "../boxes/words.ts";
import { useTool } from "../frame/hooks.ts";
import { lazy } from "../frame/lazy.tsx";
import { hasRole } from "../frame/viewer.ts";
import { ButtonLink } from "../ui/button.tsx";
import { Tabs } from "../ui/layout.tsx";
import { Empty, WhenLoaded } from "../ui/states.tsx";
import { Activity } from "./activity.tsx";
import { BoxHead } from "./head.tsx";
import { t } from "./words.ts";

const ENTRIES = { atFirst: 50, most: 1000 };

/** These look inside the box. A viewer may only watch its screen. */
const insides = {
  agent: lazy(() => import("../agents/tab.tsx")),
  screen: lazy(() => import("../live/screen.tsx")),
  terminal: lazy(() => import("../live/terminal.tsx")),
  changes: lazy(() => import("./changes.tsx")),
};
const insideNames = hasRole("member") ? (Object.keys(insides) as (keyof typeof insides)[]) : ["screen" as const];

function BoxView({ id, tab }: { id: string; tab?: string }) {
  const [limit, setLimit] = useState(ENTRIES.atFirst);
  const loaded = useTool("app_box", { id, limit }, id);
  if (loaded.error?.code === "not_found") {
    return (
      <Empty icon={PackageX} title={t.missing} text={t.missingText}>
        <ButtonLink href="/boxes">{boxWords.boxes}</ButtonLink>
      </Empty>
    );
  }
  const home = `/boxes/${id}`;
  const inside = insideNames.find((name) => name === tab);
  const Inside = inside && insides[inside];
  const tabs = [
    { href: home, label: t.timeline },
    ...insideNames.map((name) => ({ href: `${home}/${name}`, label: t[name] })),
  ];
  const showMore = limit < ENTRIES.most ? () => setLimit(Math.min(ENTRIES.most, limit * 2)) : undefined;
  return (
    <div className="stack box-page">
      <Link href="/boxes" className="back">
        <ChevronLeft /> {boxWords.boxes}
      </Link>
      <WhenLoaded from={loaded}>
        {(seen) => (
          <>
            <BoxHead box={seen.box} onChange={loaded.reload} />
            <Tabs label={t.views} current={inside ? `${home}/${inside}` : home} tabs={tabs} />
            {Inside ? <Inside box={seen.box} /> : <Activity seen={seen} onMore={showMore} />}
          </>
        )}
      </WhenLoaded>
    </div>
  );
}

export default function BoxPage() {
  const { id = "", tab } = useParams();
  return <BoxView key={id} id={id} tab={tab} />;
}
