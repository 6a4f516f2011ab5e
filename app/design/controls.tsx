import { ChevronLeft, ChevronRight, Download, Scan, Trash2, ZoomIn, ZoomOut } from "lucide-react";
import { useState } from "react";
import type { DesignView } from "../../tools/design-views.ts";
import { call } from "../frame/api.ts";
import { Button } from "../ui/button.tsx";
import { FormDialog } from "../ui/dialog.tsx";
import type { Step } from "./data.ts";
import { t } from "./words.ts";

type PickerProps = { label: string; design: DesignView; value: number; pick(version: number): void };

export const VersionPicker = ({ label, design, value, pick }: PickerProps) => (
  <select className="input" aria-label={label} value={value} onChange={({ target }) => pick(Number(target.value))}>
    {design.versions.toReversed().map(({ version }) => (
      <option key={version} value={version}>
        {t.versionN(version)}
      </option>
    ))}
  </select>
);

export function Stepper({ steps, step, pick }: { steps: Step[]; step: Step; pick(key?: string): void }) {
  const [before, after] = [-1, 1].map((by) => steps[steps.indexOf(step) + by]);
  return (
    <div>
      <Button icon={ChevronLeft} label={t.previous} disabled={!before} onClick={() => pick(before?.key)} />
      <select className="input" aria-label={t.screen} value={step.key} onChange={({ target }) => pick(target.value)}>
        {steps.map(({ key, label }) => (
          <option key={key} value={key}>
            {label}
          </option>
        ))}
      </select>
      <Button icon={ChevronRight} label={t.next} disabled={!after} onClick={() => pick(after?.key)} />
    </div>
  );
}

export const Zoomer = ({ zoom, zoomBy }: { zoom: number; zoomBy(factor: number): void }) => (
  <div>
    <Button variant="quiet" icon={ZoomOut} label={t.zoomOut} onClick={() => zoomBy(1 / 1.4)} />
    <Button variant="quiet" icon={Scan} label={t.fit} onClick={() => zoomBy(1 / zoom)} />
    <Button variant="quiet" icon={ZoomIn} label={t.zoomIn} onClick={() => zoomBy(1.4)} />
  </div>
);

export function DeleteButton({ design: { id, topic } }: { design: DesignView }) {
  const [isAsking, setAsking] = useState(false);
  const remove = () => call("design_delete", { designId: id }).then(() => location.assign("/"));
  return (
    <div className="ds-delete">
      <Button variant="quiet" icon={Trash2} label={t.remove} onClick={() => setAsking(true)} />
      {isAsking && (
        <FormDialog danger title={topic} action={t.remove} onSubmit={remove} onClose={() => setAsking(false)}>
          <p className="soft">{t.removeText}</p>
        </FormDialog>
      )}
    </div>
  );
}

/** Both lack the file's ending. */
export const Downloads = ({ href, name }: { href: string; name: string }) => (
  <div className="ds-downloads">
    {["png", "svg"].map((as) => (
      <a
        key={as}
        className="button quiet"
        href={`${href}.${as}`}
        download={`${name}.${as}`}
        aria-label={t.download(as.toUpperCase())}
      >
        <Download />
        {as.toUpperCase()}
      </a>
    ))}
  </div>
);
