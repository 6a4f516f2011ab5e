// A design's page: one version, or two side by side, to be marked up.
import { Columns2 } from "lucide-react";
import { useCallback, useRef, useState } from "react";
import type { DesignView, VersionContent } from "../../tools/design-views.ts";
import { hasRole } from "../frame/viewer.ts";
import type { ReviewProps } from "../review/surface.ts";
import { Workspace } from "../review/workspace.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Empty, Notice, WhenLoaded } from "../ui/states.tsx";
import { DeleteButton, Downloads, Stepper, VersionPicker, Zoomer } from "./controls.tsx";
import { stepsOf, useJson } from "./data.ts";
import { Picture } from "./picture.tsx";
import { surfaceOf } from "./surface.ts";
import { Tables } from "./tables.tsx";
import { t } from "./words.ts";
import "./design.css";

const [MIN_ZOOM, MAX_ZOOM] = [0.25, 12];

function useVersion(token: string, version: number) {
  const path = `/r/${token}/design/${version}`;
  const content = useJson<VersionContent>(path);
  return { version, path, content, steps: stepsOf(content.data?.boards ?? []) };
}

export default function DesignReview({ token, round }: ReviewProps) {
  const design = useJson<DesignView>(`/r/${token}/design`);
  return <WhenLoaded from={design}>{(data) => <Design {...{ token, round }} design={data} />}</WhenLoaded>;
}

function Design({ token, round, design }: ReviewProps & { design: DesignView }) {
  const stage = useRef<HTMLDivElement>(null);
  const [version, setVersion] = useState(design.version);
  const [otherVersion, setOtherVersion] = useState<number>();
  const [stepKey, setStepKey] = useState<string>();
  const [zoom, setZoom] = useState(1);
  const zoomBy = useCallback((by: number) => setZoom((now) => Math.min(MAX_ZOOM, Math.max(MIN_ZOOM, now * by))), []);

  const [main, other] = [useVersion(token, version), useVersion(token, otherVersion ?? version)];
  // A whole board would be too small to read on a phone.
  const opening = (matchMedia("(max-width: 760px)").matches && main.steps[1]) || main.steps[0];
  const step = main.steps.find(({ key }) => key === stepKey) ?? opening;
  const panes = (otherVersion ? [other, main] : [main]).map((one) => ({
    ...one,
    side: one === main ? "main" : "other",
    step: one.steps.find(({ key }) => key === step?.key),
  }));
  const numbers = design.versions.map((one) => one.version);
  const neighbour = numbers.findLast((one) => one < version) ?? numbers.find((one) => one > version);
  const surface = surfaceOf(
    stage,
    panes.map(({ version, step }) => ({ version, board: step?.board })),
  );
  function pickStep(key?: string) {
    setStepKey(key);
    setZoom(1);
  }

  return (
    <Workspace {...{ token, round, surface }}>
      <nav className="ds-bar" aria-label={t.tools}>
        {step && main.steps.length > 1 && <Stepper steps={main.steps} step={step} pick={pickStep} />}
        {neighbour && (
          <div>
            {otherVersion && (
              <VersionPicker label={t.compareWith} design={design} value={otherVersion} pick={setOtherVersion} />
            )}
            <VersionPicker label={t.version} design={design} value={version} pick={setVersion} />
            <Button
              icon={Columns2}
              label={t.compare}
              aria-pressed={!!otherVersion}
              onClick={() => setOtherVersion(otherVersion ? undefined : neighbour)}
            >
              <span>{t.compare}</span>
            </Button>
          </div>
        )}
        {step && <Zoomer {...{ zoom, zoomBy }} />}
        {step && <Downloads href={`${main.path}/${step.boardNumber}`} name={`${step.board.title} v${version}`} />}
        {hasRole("member") && <DeleteButton design={design} />}
      </nav>
      {numbers.at(-1) !== design.version && (
        <Notice
          action={
            <ButtonLink small opens="page" href={`/designs/${design.id}`}>
              {t.openNewest}
            </ButtonLink>
          }
        >
          {t.newer}
        </Notice>
      )}
      <div ref={stage} className="ds-stage">
        {panes.map(({ side, version, path, content, step }) => (
          <div key={side} className="ds-pane">
            <p className="ds-note">
              <strong>{t.versionN(version)}</strong> {design.versions.find((one) => one.version === version)?.note}
            </p>
            <WhenLoaded from={content}>
              {({ tables }) => {
                if (design.kind === "schema") return <Tables tables={tables} />;
                if (!step) return <Empty title={t.notThere} />;
                return <Picture key={step.key} src={`${path}/${step.boardNumber}.svg`} {...{ step, zoom, zoomBy }} />;
              }}
            </WhenLoaded>
          </div>
        ))}
      </div>
    </Workspace>
  );
}
