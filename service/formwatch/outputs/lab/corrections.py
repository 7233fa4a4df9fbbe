"""A scan's pictures and particles, corrections to them, and the models trained on those."""

from typing import Annotated, Any

from fastapi import APIRouter, Path, Response
from fastapi.responses import FileResponse
from pydantic import Field

from formwatch.errors import NotFoundError
from formwatch.lab.batches import edits, models
from formwatch.lab.batches.forms import Edit
from formwatch.lab.batches.results import page_json
from formwatch.lab.batches.tiles import tile_path
from formwatch.lab.training.examples import MIN_PER_TYPE
from formwatch.outputs.lab.context import RunningLab, Store
from formwatch.outputs.rest.access import Operator
from formwatch.outputs.rest.context import JPEG, Body, Id

router = APIRouter(prefix="/lab", tags=["lab"])

_Index = Annotated[int, Path(ge=0, le=10**6)]


class Training(Body):
    dpi: float = Field(gt=0, description="The resolution of the examples to train on.")


class ModelChoice(Body):
    model: int | None = Field(ge=1, lt=2**63)


@router.get("/pages/{id}")
async def get_lab_page(lab: RunningLab, store: Store, id: Id) -> Response:
    """Return the sheets and particles of one page of a file."""
    content = await lab.queries.run_async(page_json, store, id)
    return Response(content, media_type="application/json")


@router.get("/pages/{id}/tiles/{level}/{column}/{row}", response_class=Response, responses=JPEG)
def get_lab_tile(store: Store, id: Id, level: _Index, column: _Index, row: _Index) -> Response:
    """Level 0 has the scan's own pixels, and each further level half as many each way."""
    with store.reading() as tables:
        path = tile_path(store.page_folder(tables, id), level, column, row)
    if not path.exists():
        raise NotFoundError("there is no such tile")
    return FileResponse(path, headers={"Cache-Control": "no-cache"})


@router.post("/pages/{id}/edits", status_code=201)
async def edit_lab_page(
    lab: RunningLab, store: Store, id: Id, edit: Edit, user: Operator
) -> dict[str, int]:
    return {"id": await lab.queries.run_async(edits.add_edit, store, id, edit, user.name)}


@router.delete("/edits/{id}")
async def undo_lab_edit(lab: RunningLab, store: Store, id: Id, user: Operator) -> None:
    """Undo a correction. Both it and its undoing stay in the list of changes."""
    await lab.queries.run_async(edits.undo, store, id, user.name)


@router.get("/dirt-models")
def list_lab_models(store: Store) -> dict[str, Any]:
    """List the dirt models, the newest first, and count the training examples."""
    with store.reading() as tables:
        return {
            "models": tables.query("SELECT id, time, user, summary FROM model ORDER BY id DESC"),
            "examples": tables.query(
                "SELECT dpi, type, count(*) AS count FROM example GROUP BY dpi, type"
            ),
            "min_examples": MIN_PER_TYPE,
        }


@router.post("/dirt-models", status_code=201)
async def train_lab_model(
    lab: RunningLab, store: Store, training: Training, user: Operator
) -> dict[str, Any]:
    """Train a model on the particles that people have given a type, in all batches."""
    return await lab.trainer.run_async(models.train, store, training.dpi, user.name)


@router.get("/dirt-models/{id}")
def download_lab_model(store: Store, id: Id) -> Response:
    """Return the model's file, for `formwatch dirt count --model` or a camera."""
    with store.reading() as tables:
        return Response(tables.get("model", id)["content"], media_type="application/json")


@router.put("/batches/{id}/model")
async def choose_lab_model(
    lab: RunningLab, store: Store, id: Id, choice: ModelChoice, user: Operator
) -> None:
    """Name the batch's particles with this model. Types that a person gave stay."""
    await lab.trainer.run_async(models.choose_model, store, id, choice.model, user.name)
